"""Finding out whether an axis has any effect on a user's environment."""
