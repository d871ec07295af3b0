"""Several envs behind one interface. Nothing above it touches a live environment."""
