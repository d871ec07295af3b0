"""A policy as plain data, and back. Our own policies come back with NumPy alone.

Checkpoints and bundles hold recipes, so what is written here must be readable by later releases.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sealegs.config.values.variables import expand_kwargs
from sealegs.errors import InputError
from sealegs.policies.actions import actions_from_dict
from sealegs.policies.memory import GRU, Memory
from sealegs.policies.networks import Architecture, MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.tower import LayerStyle
from sealegs.trust import import_object


class Recipe:
    """What a policy is rebuilt from. Index it for what the policy's own `recipe` returned.

    `saved` has `observations`, `actions` and `policy`. `allow` names the modules that it may run.
    """

    def __init__(self, saved: Mapping[str, Any], allow: Collection[str] = ()) -> None:
        self.observations = ObservationLayout.from_dict(saved["observations"])
        self.actions = actions_from_dict(saved["actions"])
        self._data, self.allow = expand_kwargs(saved["policy"]), allow

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def network(self, key: str) -> Network:
        """The network whose own recipe is under `key`."""
        data = self[key]
        sizes = self.observations, data["inputs"], self.actions.network_outputs
        if data["kind"] == "mlp":
            layers = data["hidden_sizes"], data["shared_sizes"], LayerStyle.from_recipe(data)
            return MLPNetwork(Architecture(*layers, data["squash_outputs"]), *sizes)
        network: Network = _rebuilt("custom_network", data, *sizes)
        return network

    def memory(self, key: str) -> Memory | None:
        """The memory whose own recipe is under `key`, if there is one."""
        if (data := self._data.get(key)) is None:
            return None
        inputs = self.observations.size + self.actions.outputs
        if data["kind"] == "gru":
            return GRU(self.observations, inputs, data["size"], LayerStyle.from_recipe(data))
        memory: Memory = _rebuilt("custom_memory", data, inputs, data["size"])
        return memory


def _rebuilt(builder: str, data: Mapping[str, Any], *sizes: Any) -> Any:
    """A user's module, provided that its code still computes what it did."""
    import_object(data["id"])
    from sealegs.config.schemas.environment import FactoryConfig
    from sealegs.policies import custom
    from sealegs.policies.space_data import Spaces

    factory = FactoryConfig(id=data["id"], kwargs=data["kwargs"])
    made = getattr(custom, builder)(factory, Spaces.from_dict(data["spaces"]), *sizes)
    was, now = data["answers"], made.recipe().get("answers", ())
    if len(was) != len(now) or not np.allclose(now, was, atol=1e-3 * np.abs(was).max()):
        raise InputError(
            f"{factory.id} now builds another network than the one that was trained. "
            "Use the code that the run used"
        )
    return made
