"""The `Agent`: an algorithm and its state, driven by a user or by the trainer."""
