"""Bringing a Gymnasium environment back to where a checkpoint left it."""
