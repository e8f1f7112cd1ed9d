"""Units of work, and the store that does each of them once."""
