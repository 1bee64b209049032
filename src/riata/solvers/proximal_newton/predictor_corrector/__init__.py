"""The path on columns that fit in cache: one alpha after another, in one compiled loop."""
