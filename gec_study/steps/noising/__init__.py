"""Pseudo data from rules."""
