"""What the algorithms that learn from a replay buffer share."""
