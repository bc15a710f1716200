# For a host with no GPU: the worker of the gpu queue trains on the CPU.
services:
  gpu-worker:
    deploy: !reset null
