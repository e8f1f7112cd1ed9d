"""The models of tracked runs: finding one by its name, and logging it as an MLflow model."""
