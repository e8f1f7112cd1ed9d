"""MLflow: writing runs, reading them back, and logged models."""
