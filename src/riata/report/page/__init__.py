"""The report as one HTML page, and its short form for a notebook."""
