"""The `Trainer`: the one loop, its hooks, and frozen-policy evaluation."""
