"""Least squares with no penalty."""
