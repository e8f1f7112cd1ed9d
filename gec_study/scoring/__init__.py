"""ERRANT, MaxMatch, GLEU and significance, all from statistics kept for each sentence."""
