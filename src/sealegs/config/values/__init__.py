"""Nested values: freezing them, writing them down, and keeping credentials out of them."""
