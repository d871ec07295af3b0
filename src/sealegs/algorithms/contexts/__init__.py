"""Latent contexts: an expert for each regime that a learner tells apart by itself."""
