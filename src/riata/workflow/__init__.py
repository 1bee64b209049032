"""From a table and options to a cross-validated model."""
