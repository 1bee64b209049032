"""Ridge with more columns than rows, which is solved for a value in each row."""
