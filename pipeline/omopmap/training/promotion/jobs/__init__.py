"""What each kind of model would learn from a workspace."""
