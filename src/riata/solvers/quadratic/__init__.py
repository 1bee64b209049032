"""Penalised least squares: the solvers that every loss ends in."""
