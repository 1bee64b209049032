"""Who makes the passes: this process's threads, or a Dask cluster."""
