"""Ranking OMOP concepts for a source's codes."""
