"""The run directory and the trace format, for writers and readers alike."""
