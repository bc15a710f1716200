"""Stewards' decisions, their calibration, drafts and releases."""
