"""Batches, objectives, optimisers and the training loop."""
