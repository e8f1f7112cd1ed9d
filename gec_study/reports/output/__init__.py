"""Turns tables and figures into files: CSV, Markdown, LaTeX and the HTML page."""
