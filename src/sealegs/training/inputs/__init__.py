"""Finds the code and the files that a run depends on, and compares them with a stored run's."""

from sealegs.training.inputs.run_inputs import RunInputs

__all__ = ["RunInputs"]
