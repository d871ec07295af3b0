"""Networks, action distributions and observation encoding.

Everything that acts is written once against an array namespace `xp`: NumPy on the host, where a
call costs least, and `jax.numpy` inside compiled code.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sealegs.policies.settings import MLP as MLP


def __getattr__(name: str) -> Any:
    if name == "MLP":  # imported on demand, because it needs Pydantic and a bundle does not
        return importlib.import_module("sealegs.policies.settings").MLP
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
