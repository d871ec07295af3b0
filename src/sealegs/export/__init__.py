"""Bundles: a trained policy as data, which acts without the run, its environment or JAX."""
