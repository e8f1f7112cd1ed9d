"""Beam search, with or without noise, over one model or an ensemble."""
