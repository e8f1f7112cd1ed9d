"""Whole-set scores: the main tables, differences, precision and recall."""
