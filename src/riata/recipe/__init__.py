"""Typed columns to a design matrix, term by term."""
