"""Networks, action distributions and observation encoding.

Everything that acts is written once against an array namespace `xp`: NumPy on the host, where a
call costs least, and `jax.numpy` inside compiled code.
"""

from typing import TYPE_CHECKING, Any

from sealegs.policies import networks

if TYPE_CHECKING:
    from sealegs.policies.settings import MLP as MLP


def __getattr__(name: str) -> Any:
    if name == "MLP":
        return networks.MLP
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
