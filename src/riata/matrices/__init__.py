"""X and its sums, dense or sparse, behind one protocol."""
