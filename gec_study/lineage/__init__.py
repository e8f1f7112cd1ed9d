"""Where a score comes from, and how two runs differ."""
