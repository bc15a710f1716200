"""Training and measuring the ranking of concepts for codes."""
