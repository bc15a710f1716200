"""The versions of each model in MLflow, and the champion that serves. It trains nothing."""
