"""Training the matcher: its network, then its structure stage and thresholds."""
