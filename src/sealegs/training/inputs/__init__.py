"""Finds the code and the files that a run depends on, and compares them with a stored run's."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sealegs.training.inputs.run_inputs import RunInputs

__all__ = ["RunInputs"]


def __getattr__(name: str) -> Any:
    """`RunInputs` needs JAX, which the process that plans a sweep does not load."""
    if name != "RunInputs":
        raise AttributeError(name)
    from sealegs.training.inputs.run_inputs import RunInputs

    return RunInputs
