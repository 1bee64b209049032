"""A linear model as one SELECT, for the database in which its rows live."""
