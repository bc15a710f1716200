"""SMAT (Zhang, Shin, Choi and Ho, 2021): scores a grid of attribute pairs."""
