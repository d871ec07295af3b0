"""The name that a stored policy goes by, and rebuilding the policy from its recipe."""

import pkgutil
from typing import Any

from sealegs.errors import InputError
from sealegs.policies.policy import Policy
from sealegs.policies.recipes import Recipe
from sealegs.trust import import_object, only_allowing

KINDS = {
    "network": "sealegs.policies.network_policy:NetworkPolicy",
    "soft_actor_critic": "sealegs.policies.sac_policy:SACPolicy",
    "context": "sealegs.policies.context_policy:ContextPolicy",
    "linear": "sealegs.policies.linear:LinearPolicy",
    "uniform": "sealegs.policies.uniform:UniformPolicy",
    "heuristic": "sealegs.algorithms.heuristic.algorithm:RulePolicy",
    "scripted": "sealegs.algorithms.scripted.algorithm:ScriptedPolicy",
}
"""Our own policies, under names that outlast a move. Any other goes by its `module:Class`."""


def recipe_of(policy: Policy) -> dict[str, Any]:
    name = f"{type(policy).__module__}:{type(policy).__qualname__}"
    kind = next((kind for kind, ours in KINDS.items() if ours == name), name)
    return {"kind": kind, **policy.recipe()}


def rebuild_policy(recipe: Recipe) -> Policy:
    kind = recipe["kind"]
    if kind not in KINDS and ":" not in kind:
        raise InputError(f"its kind of policy, {kind!r}, needs a later version of Sealegs")
    with only_allowing(recipe.allow):
        found = pkgutil.resolve_name(KINDS[kind]) if kind in KINDS else import_object(kind)
        policy: Policy = found.from_recipe(recipe)
    return policy
