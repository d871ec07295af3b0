"""Continual methods."""
