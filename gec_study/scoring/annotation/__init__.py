"""Finds and types the edits between a sentence and its correction."""
