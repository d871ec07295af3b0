"""A learner as the components of a checkpoint, which runs and saved agents share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sealegs.algorithms.base import TrainState
from sealegs.arrays import Tree
from sealegs.buffers.rollout import Rollout
from sealegs.config.values.plain_data import as_json_data
from sealegs.policies.kinds import recipe_of
from sealegs.policies.observation_bounds import bounds_of, describe_bounds
from sealegs.policies.spaces import variant_layouts
from sealegs.rollouts.learner import Learner
from sealegs.trees.named import named_leaves, with_leaves, without_blank_rows

LAYOUT = 2
"""Marks the components that `migration` need not convert. That of `policy` has never changed."""
_FIELDS = {
    "policy": "params",
    "optimizer": "opt_state",
    "loss": ("statistics", "methods", "control"),
    "replay_buffer": ("buffer", "memory"),
}
LEARNER_PARTS = tuple(_FIELDS)

Parts = Mapping[str, Mapping[str, Any]]


def tree_of(state: TrainState, name: str) -> Tree:
    """The arrays that a component holds."""
    fields = _FIELDS[name]
    if isinstance(fields, str):
        return getattr(state, fields)
    return {field: getattr(state, field) for field in fields}


def learner_part(learner: Learner, name: str) -> dict[str, Any]:
    arrays, task = named_leaves(tree_of(learner.state, name)), learner.task
    if name == "policy":
        return {"arrays": arrays}
    if name == "replay_buffer":
        arrays = {key: without_blank_rows(x) for key, x in arrays.items()}
    part = {"layout": LAYOUT, "arrays": arrays}
    if name == "loss":
        keys = "window_steps", "total_steps", "num_envs", "episodic", "distorted"
        facts = {key: getattr(task, key) for key in keys}
        part |= {
            "birth": learner.birth,
            "task": facts | {"spaces": task.spaces and task.spaces.to_dict()},
        }
    return part


def restore_learner(learner: Learner, parts: Parts) -> None:
    """Replace the parts of the learner's state that `parts` has."""
    state = learner.state
    for name in _FIELDS.keys() & parts.keys():
        tree = with_leaves(
            tree_of(state, name), parts[name]["arrays"], pads=name == "replay_buffer"
        )
        fields = _FIELDS[name]
        state = state._replace(**({fields: tree} if isinstance(fields, str) else tree))
    learner.state = state


def window_part(learner: Learner) -> dict[str, Any]:
    """The steps that it has yet to learn from, and the policy's carry."""
    pending = learner.pending and [x if x is None else np.array(x) for x in learner.pending]
    carry = None if learner.carry is None else np.array(learner.carry)
    return {"layout": LAYOUT, "pending": pending, "carry": carry}


def restore_window(learner: Learner, parts: Parts, step: int) -> None:
    """Put a learner that `restore_learner` has given its whole state back at `step`."""
    saved = parts["collector"]
    learner.step, learner.birth, learner.carry = step, parts["loss"]["birth"], saved["carry"]
    learner.pending = saved["pending"] and Rollout(*saved["pending"])


def describe_policy(learner: Learner) -> dict[str, Any]:
    """Everything but the arrays that it takes to act, so that exporting builds no environment."""
    policy, task = learner.algorithm.policy, learner.task
    description = {
        "observations": policy.observations.to_dict(),
        "actions": policy.actions.to_dict(),
        "policy": recipe_of(policy),
        "masked": False,
        "variants": variant_layouts(task.env),
        "wrapper_statistics": {},
    }
    if task.env is not None:
        description |= describe_bounds(task.env)
    elif task.spaces is not None:
        description["observation_bounds"] = bounds_of(
            task.spaces.observation_space, task.observations
        )
    return dict(as_json_data(description))
