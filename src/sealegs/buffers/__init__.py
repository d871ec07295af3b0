"""Experience: the rollout behind one update, and the buffers that any algorithm can replay from."""
