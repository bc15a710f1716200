"""The models' life in MLflow: training a challenger, the gate, promotion and rollback."""
