"""Training and measuring the calibrator, on simulated stewards and on real histories."""
