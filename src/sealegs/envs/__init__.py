"""Gymnasium and compiled environments, and how a regime's axes reach them."""
