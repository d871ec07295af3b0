"""A policy as plain data, and back. Our own policies come back with NumPy alone.

Checkpoints and bundles hold recipes, so what is written here must be readable by later releases.
"""

import pkgutil
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sealegs.config.variables import expand_kwargs
from sealegs.errors import InputError, describe
from sealegs.policies.actions import actions_from_dict
from sealegs.policies.networks import Architecture, MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.policy import Policy
from sealegs.policies.tower import LayerStyle

KINDS = {
    "network": "sealegs.policies.network_policy:NetworkPolicy",
    "context": "sealegs.policies.context_policy:ContextPolicy",
    "linear": "sealegs.policies.linear:LinearPolicy",
    "uniform": "sealegs.policies.uniform:UniformPolicy",
    "heuristic": "sealegs.algorithms.heuristic.backend:RulePolicy",
    "scripted": "sealegs.algorithms.scripted.backend:ScriptedPolicy",
}
"""Our own policies, under names that outlast a move. Any other goes by its `module:Class`."""


def recipe_of(policy: Policy) -> dict[str, Any]:
    name = f"{type(policy).__module__}:{type(policy).__qualname__}"
    kind = next((kind for kind, ours in KINDS.items() if ours == name), name)
    return {"kind": kind, **policy.recipe()}


class Recipe:
    """What a policy is rebuilt from. Index it for what the policy's own `recipe` returned.

    `saved` has `observations`, `actions` and `policy`. `allow` names the modules that it may run.
    """

    def __init__(self, saved: Mapping[str, Any], allow: Collection[str] = ()) -> None:
        self.observations = ObservationLayout.from_dict(saved["observations"])
        self.actions = actions_from_dict(saved["actions"])
        self._data, self._allow = expand_kwargs(saved["policy"]), allow

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def policy(self) -> Policy:
        kind = self["kind"]
        if kind not in KINDS and ":" not in kind:
            raise InputError(f"its kind of policy, {kind!r}, needs a later version of Sealegs")
        found = pkgutil.resolve_name(KINDS[kind]) if kind in KINDS else self.allowed(kind)
        policy: Policy = found.from_recipe(self)
        return policy

    def network(self, key: str) -> Network:
        """The network whose own recipe is under `key`."""
        data = self[key]
        sizes = self.observations, data["inputs"], self.actions.outputs
        if data["kind"] == "mlp":
            style = LayerStyle(data["activation"], data["layer_norm"])
            layers = data["hidden_sizes"], data["shared_sizes"]
            return MLPNetwork(Architecture(*layers, style, data["squash_outputs"]), *sizes)
        self.allowed(data["id"])
        from sealegs.config.environment import FactoryConfig
        from sealegs.policies.custom import custom_network
        from sealegs.policies.space_data import Spaces

        factory = FactoryConfig(id=data["id"], kwargs=data["kwargs"])
        network = custom_network(factory, Spaces.from_dict(data["spaces"]), *sizes)
        was, now = data["answers"], network.recipe().get("answers", ())
        if len(was) != len(now) or not np.allclose(now, was, atol=1e-3 * np.abs(was).max()):
            raise InputError(
                f"{factory.id} now builds another network than the one that was trained. "
                "Use the code that the run used"
            )
        return network

    def allowed(self, name: str) -> Any:
        """The user's `module:object`, provided that the caller has allowed it."""
        self._check_module(name.partition(":")[0], name)
        try:
            found = pkgutil.resolve_name(name)
        except Exception as error:
            raise InputError(
                f"it needs {name}, which cannot be loaded: {describe(error)}"
            ) from error
        # Or else allowing a module would allow everything that it imports.
        self._check_module(str(getattr(getattr(found, "func", found), "__module__", None)), name)
        return found

    def _check_module(self, module: str, name: str) -> None:
        if not any(f"{module}.".startswith(f"{allowed}.") for allowed in self._allow):
            raise InputError(
                f"it would run {name!r}, from the module {module!r}. If you trust it, pass "
                f"allow=[{module!r}], or give the command --allow {module!r}"
            )
