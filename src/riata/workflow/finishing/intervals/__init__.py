"""Learning a model's intervals from its out-of-fold errors."""
