"""The kinds of term that a model is a sum of, one to a file. `registry` lists them."""
