"""Block coordinate descent for large sparse data, at eight alphas at once."""
