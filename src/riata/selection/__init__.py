"""Folds, grids, cross-validation and the choice of penalty."""
