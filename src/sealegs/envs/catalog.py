"""The environments that Sealegs adds to Gymnasium's registry when it is imported."""
