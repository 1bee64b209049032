"""Choosing a model's settings, and fitting it at those."""
