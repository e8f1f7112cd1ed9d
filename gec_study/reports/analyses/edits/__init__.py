"""Scores and examples by error type and by edit."""
