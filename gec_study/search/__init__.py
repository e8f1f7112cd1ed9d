"""Optuna's side of a study: proposals, pruning and finalists."""
