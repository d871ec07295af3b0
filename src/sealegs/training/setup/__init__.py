"""From a document to a checked environment, schedule and algorithm."""
