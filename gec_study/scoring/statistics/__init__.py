"""Scores of parts of a test set, and of resampled ones."""
