"""The tables of both papers, pooled from runs that may have been trained in several homes."""
