"""The training rows, in memory or streamed, and the passes that sum a loss over them."""
