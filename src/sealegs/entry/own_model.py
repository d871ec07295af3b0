"""The PyTorch module that is given to `serial_pipeline` as `model=`."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch

from sealegs.arrays import Tree
from sealegs.entry.module_data import UndescribableError, build, describe
from sealegs.errors import InputError


class Unwrapped(torch.nn.Module):
    """Calls a module as DI-engine does, and takes `logit` and `value` out of its answer."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model
        has_modes = "mode" in inspect.signature(model.forward).parameters
        self._options = {"mode": "compute_actor_critic"} if has_modes else {}
        self.rebuilt_by: dict[str, Any] | None = None
        """What a bundle calls in place of this class, whose argument it cannot hold."""
        with suppress(UndescribableError):  # then exporting it is refused
            self.rebuilt_by = {"id": f"{__name__}:rebuild", "kwargs": {"model": describe(model)}}

    def forward(self, x: torch.Tensor) -> Any:
        result = self.model(x, **self._options)
        if not isinstance(result, Mapping):
            return result
        if not isinstance(result.get("logit"), torch.Tensor):
            raise InputError(
                "its 'logit' must be one tensor. For continuous actions give the means alone: "
                "their deviation is learnt beside the module"
            )
        return (result["logit"], result["value"]) if "value" in result else result["logit"]


def rebuild(model: Mapping[str, Any]) -> Unwrapped:
    return Unwrapped(build(model))


def load_weights(model: torch.nn.Module, params: Tree) -> None:
    """Put the trained weights into the caller's module, which DI-engine trains in place."""
    weights = {name: torch.tensor(x) for name, x in params["weights"]["module"].items()}
    Unwrapped(model).load_state_dict(weights, strict=False)
