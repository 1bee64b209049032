"""The training rows as learners see them."""
