"""Files to typed columns, and columns to a design matrix."""
