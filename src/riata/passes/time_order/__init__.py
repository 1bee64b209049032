"""Whether a table's rows follow one another in time, so that folds must run in that order."""
