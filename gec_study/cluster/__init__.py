"""Connects to Ray, and finds what its nodes can hold."""
