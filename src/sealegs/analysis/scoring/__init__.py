"""The metrics of each run, and the reference levels that they are measured against."""
