"""Ranks the runs of all of a home's studies on one set."""
