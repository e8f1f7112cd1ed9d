"""Hyperparameter searches and sweeps."""
