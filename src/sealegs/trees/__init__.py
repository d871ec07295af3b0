"""Pytrees as vectors, for speed, and as named arrays, for checkpoints."""
