"""The search for curves, codes, pairs, words and the scale of the target."""
