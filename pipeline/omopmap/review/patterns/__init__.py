"""Shapes of source tables where one decision stands for many: families, wide and stem tables."""
