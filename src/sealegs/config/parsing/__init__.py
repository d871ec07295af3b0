"""Text as people type it, read into values that remember where they were written."""
