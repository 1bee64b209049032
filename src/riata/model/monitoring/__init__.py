"""Watching a model on new rows: its errors, and what has drifted."""
