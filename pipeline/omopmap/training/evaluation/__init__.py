"""Measuring a matcher on labelled sources."""
