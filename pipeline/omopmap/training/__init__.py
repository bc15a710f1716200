"""Labelled sources, training, evaluation and promotion."""
