"""Each option, declared once for flags, YAML and Python."""
