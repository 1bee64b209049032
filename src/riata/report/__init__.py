"""One summary, several renderers."""
