"""A run's steps and updates as rows, totals and TensorBoard events."""
