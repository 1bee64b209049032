"""Map and reduce over the parts of a table, here or on Dask."""
