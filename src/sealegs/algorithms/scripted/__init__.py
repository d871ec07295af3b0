"""The user's own rule, as a backend that learns nothing."""
