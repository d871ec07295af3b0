"""Which runs can be pooled or compared, and the statistics over them."""
