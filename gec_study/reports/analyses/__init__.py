"""Each function here takes a study's results, and yields the tables and figures that apply."""
