"""The fitted result, its file, and its predictions."""
