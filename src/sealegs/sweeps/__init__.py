"""Running a sweep's cells on local processes or on Dask. Only the workers import JAX."""
