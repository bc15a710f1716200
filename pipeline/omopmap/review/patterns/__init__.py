"""Shapes of source tables where one decision stands for many: series, wide and stem tables."""
