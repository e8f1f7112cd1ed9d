"""`make bench`, and scripts that each measure one thing."""
