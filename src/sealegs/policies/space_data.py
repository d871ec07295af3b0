"""Gymnasium's spaces as plain data, so that a user's factory can be given them again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces


class Spaces(NamedTuple):
    """An environment's two spaces."""

    observation_space: Space[Any]
    action_space: Space[Any]

    @classmethod
    def of(cls, env: Any) -> "Spaces":
        return cls(env.observation_space, env.action_space)

    def to_dict(self) -> dict[str, Any]:
        return {name: _to_dict(space) for name, space in self._asdict().items()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Spaces":
        return cls(*(_from_dict(data[name]) for name in cls._fields))


def _to_dict(space: Space[Any]) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "members": [[key, _to_dict(x)] for key, x in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "members": list(map(_to_dict, space))}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if isinstance(space, spaces.Box):
        low, high = (
            (x.max() if x.size and x.min() == x.max() else x) for x in (space.low, space.high)
        )
        bounds = {"low": low.tolist(), "high": high.tolist()}
        return {"kind": "Box", **bounds, "shape": list(space.shape), "dtype": str(space.dtype)}
    return {"kind": "Text"}  # the one other kind that a run accepts, and no network reads it


def _from_dict(data: Mapping[str, Any]) -> Space[Any]:
    match data["kind"]:
        case "Dict":
            return spaces.Dict([(key, _from_dict(x)) for key, x in data["members"]])
        case "Tuple":
            return spaces.Tuple(map(_from_dict, data["members"]))
        case "Discrete":
            return spaces.Discrete(data["n"], start=data["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(data["nvec"], start=data["start"])
        case "MultiBinary":
            return spaces.MultiBinary(data["n"])
        case "Box":
            low, high = (np.full(data["shape"], data[x], data["dtype"]) for x in ("low", "high"))
            return spaces.Box(low, high, dtype=data["dtype"])
    return spaces.Text(2**16)
