"""MLflow stores the name of `pyfunc` in every registered model, so that module must stay here."""
