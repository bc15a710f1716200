"""Running a compiled mapping on source rows. No other package opens them."""
