"""PPO with a latent context model."""
