"""Deciding each column's format from a tally of how its cells are spelled."""
