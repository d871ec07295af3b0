"""Configuration written in Python: a `main_config` and its `create_config`, as in DI-engine."""
