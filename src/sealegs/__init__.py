"""Sealegs trains reinforcement-learning agents in worlds that keep changing."""
