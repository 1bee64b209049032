"""One problem in, a certified solution out."""
