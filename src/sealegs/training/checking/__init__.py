"""`sealegs check`: trying an environment before compute is spent on it."""
