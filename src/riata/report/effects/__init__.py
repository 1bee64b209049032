"""What each term of a linear model does: its shape, its uncertainty, and both in words."""
