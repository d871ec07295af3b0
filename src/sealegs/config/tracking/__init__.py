"""Which files the user's code touches, and their hashes."""
