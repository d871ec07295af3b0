"""The bounds of an observation space as plain data, for checkpoints and bundles."""

from typing import Any

from sealegs.arrays import Array
from sealegs.policies.observation_check import Bounds
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.spaces import observation_layout


def bounds_of(space: Any, layout: ObservationLayout) -> Bounds:
    """The bounds of a Gymnasium observation space, for the layout that was made from it."""
    leaves = [part.find(space) for part in layout.parts]
    return [
        {"low": _compact(leaf.low), "high": _compact(leaf.high)} if hasattr(leaf, "low") else None
        for leaf in leaves
    ]


def describe_bounds(env: Any) -> dict[str, Any]:
    """The manifest's entries for the bounds of an environment and of each of its variants."""

    def bounds(space: Any) -> Bounds:
        return bounds_of(space, observation_layout(space))

    variants = getattr(env, "variants", {}) if hasattr(env, "fits") else {}
    return {
        "observation_bounds": bounds(env.observation_space),
        "variant_bounds": {name: bounds(x.observation_space) for name, x in variants.items()},
    }


def _compact(bound: Array) -> Any:
    """One number if all are the same, as those of an image are."""
    return (bound.max() if bound.size and bound.min() == bound.max() else bound).tolist()
