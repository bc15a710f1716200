"""Score every column against every field, learn from answers, and route the pairs."""
