"""The command line: arguments in, a renderer out."""
