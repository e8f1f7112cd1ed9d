"""Puts a trained model to work on ordinary text."""
