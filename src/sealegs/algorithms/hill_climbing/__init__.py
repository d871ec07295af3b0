"""Hill climbing on a linear policy."""
