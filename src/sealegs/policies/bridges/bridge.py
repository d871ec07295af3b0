"""What a bridge is, and how to tell which one a module needs."""

import pkgutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from sealegs.arrays import Array, Namespace

Build = Callable[[int], Any]
"""Calls the user's factory under a seed."""

Weights = dict[str, Array]
"""A module's trainable arrays, by their dotted names."""

_BRIDGES = {
    ("torch.nn", "Module"): "torch_module:TorchBridge",
    ("flax.linen", "Module"): "flax_modules:LinenBridge",
    ("flax.nnx", "Module"): "flax_modules:NNXBridge",
    ("equinox", "Module"): "equinox_module:EquinoxBridge",
}

DROPOUT = "is active dropout, so PPO could not recompute the probability of an action that it took"
BATCH_STATISTICS = (
    "uses batch statistics, so a step would be scored differently while acting and while learning"
)


class Bridge(ABC):
    """One module, whose trainable weights are passed in. Everything else in it stays as built.

    That rest, such as buffers and frozen layers, is built under seed 0 in every run, so neither a
    checkpoint nor a shared compiled program has to hold it.
    """

    runs_on_numpy = False

    def __init__(self, build: Build, example: Array, state_size: int = 0) -> None:
        self._build, self._example, self._state_size = build, example, state_size

    def arguments(self, x: Any) -> tuple[Any, ...]:
        """What the module is called with. A recurrent one's state is the end of each row."""
        size = self._state_size
        return (x[..., :-size], x[..., -size:]) if size else (x,)

    @abstractmethod
    def weights(self, seed: int) -> Weights:
        """Fresh weights, as the module's own initialisers draw them."""

    @abstractmethod
    def apply(self, xp: Namespace, weights: Weights, x: Array) -> Any:
        """What the module returns for a batch. Under JAX it can be differentiated."""

    @abstractmethod
    def sample(self, weights: Weights, x: Array) -> Any:
        """`apply` on the host, with its arrays as NumPy's and anything else left as it is."""

    def unfit_layers(self) -> Iterator[str]:
        """A sentence for each layer that is known not to be a function of one input alone."""
        yield from ()

    def is_differentiable(self, weights: Weights) -> bool:
        """False where the library can tell that no gradient reaches the outputs."""
        return True


def bridge_for(module: object) -> type[Bridge] | None:
    """The bridge for a module's library, which the user's own code has imported by now."""
    for (library, name), bridge in _BRIDGES.items():
        if library in sys.modules and isinstance(module, getattr(sys.modules[library], name)):
            found: type[Bridge] = pkgutil.resolve_name(f"{__package__}.{bridge}")
            return found
    return None
