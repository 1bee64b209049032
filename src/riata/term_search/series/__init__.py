"""The search on rows that follow one another in time, for a model of the rows that come next."""
