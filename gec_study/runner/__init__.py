"""Launches a study: Ray Tune trials, the tasks that build shared steps, and the worker."""
