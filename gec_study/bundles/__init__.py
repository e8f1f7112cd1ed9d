"""A study as one file that a stranger can verify or import."""
