"""MaxMatch, with the ties of the official scorer."""
