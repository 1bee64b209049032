"""`riata verify`: the same problem, stated again in plain NumPy and solved by scikit-learn."""
