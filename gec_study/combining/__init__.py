"""Combines the outputs of several systems by their edits."""
