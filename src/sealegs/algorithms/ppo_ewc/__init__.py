"""PPO with the `ewc` method preset."""
