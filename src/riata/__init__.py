"""Exact, fast regularised linear regression."""
