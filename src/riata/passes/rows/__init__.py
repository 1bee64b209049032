"""Which of a table's columns and rows a fit uses, and how a pass sees them."""
