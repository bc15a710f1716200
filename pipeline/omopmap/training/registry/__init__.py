"""The home of `pyfunc`. It must not move: every registered model stores that module's name."""
