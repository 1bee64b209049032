"""Proximal gradient descent, for teaching and comparison."""
