"""The status of a home, cleaning it, and estimates of time and disk."""
