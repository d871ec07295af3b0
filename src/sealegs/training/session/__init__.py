"""Starting, saving and resuming a run."""
