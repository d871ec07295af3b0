"""The documents as pydantic models: experiment, sweep, schedule and reward."""
