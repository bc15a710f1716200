"""Readers for each format of mapping file. Each yields raw pairs, which `mapping` checks."""
