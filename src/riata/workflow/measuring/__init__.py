"""A tuned model's errors, on training, held-out and test rows, and their summary."""
