"""Running a sweep's cells on local processes or on Ray. Only the workers import JAX."""
