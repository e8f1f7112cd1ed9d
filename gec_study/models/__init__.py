"""Encoder-decoder networks, their subwords and their checkpoints."""
