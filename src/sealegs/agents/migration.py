"""Reading the learner's components as Sealegs 0.1 wrote them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from sealegs.agents.parts import LAYOUT, Parts, tree_of
from sealegs.algorithms.base import BOUNDARIES
from sealegs.arrays import Array, Tree
from sealegs.buffers.replay import ReplayBuffer
from sealegs.buffers.rollout import Rollout
from sealegs.regimes.labels import Labels
from sealegs.rollouts.learner import Learner
from sealegs.trees.named import named_leaves, padded

_LOSS_NAMES = [
    (r"methods/([^/]+)/trigger", r"control/triggers/\1/state"),
    (r"methods/([^/]+)/boundaries", r"control/triggers/\1/boundaries"),
    (r"methods/([^/]+)/own", r"methods/\1"),
    ("experts/1/", "statistics/experts/"),
    ("untrained/", "statistics/untrained/weights/"),
    ("", "statistics/"),
]


def upgraded(learner: Learner, parts: Parts) -> Parts:
    """`parts` in the present layout. What 0.1 did not keep takes its initial value."""
    old = {
        name: parts[name]
        for name in ("optimizer", "loss", "replay_buffer", "collector")
        if name in parts and "layout" not in parts[name]
    }
    if not old:
        return parts
    initial, loss = learner.algorithm.init(), old.get("loss", {}).get("arrays", {})
    step = parts.get("progress", {}).get("step", 0)
    step -= step % learner.task.window_steps
    was_reset = bool(loss.get("is_new", False))  # and the buffer was about to be emptied
    converted: dict[str, Callable[[Mapping[str, Array]], Mapping[str, Array]]] = {
        "optimizer": lambda arrays: arrays or _under(loss, "experts/0/"),
        "loss": lambda arrays: {_loss_name(name): x for name, x in arrays.items()},
        "replay_buffer": lambda arrays: {} if was_reset else _storage(learner, arrays, step),
    }
    new = dict(parts)
    for name in old.keys() & converted.keys():
        arrays = converted[name](old[name]["arrays"])
        expected = named_leaves(tree_of(initial, name))
        arrays = {
            key: _fitted(arrays[key], x) if key in arrays else x for key, x in expected.items()
        }
        new[name] = {"layout": LAYOUT, "arrays": arrays, "birth": step * was_reset}
    if "collector" in old:
        new["collector"] = _collector(learner, old["collector"], parts)
    return new


def _loss_name(name: str) -> str:
    pattern, replacement = next(rule for rule in _LOSS_NAMES if re.match(rule[0], name))
    return re.sub(pattern, replacement, name, count=1)


def _under(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _fitted(array: Array, expected: Array) -> Array:
    """Adam's one count for each weight, and one method state for each expert, where need be."""
    if array.ndim == expected.ndim:
        return array
    if array.dtype.kind == "i" and array.shape == expected.shape[:-1]:
        array = array[..., None]
    elif array.ndim:  # a buffer was saved without its blank rows
        array = padded(array, expected[0])
    return np.broadcast_to(array, expected.shape).copy()


def _storage(learner: Learner, arrays: Mapping[str, Array], step: int) -> dict[str, Array]:
    if (buffer := learner.algorithm.replay) is not None:
        return named_leaves({"buffer": _replay_state(learner, buffer, arrays)})
    contexts = getattr(learner.algorithm.policy, "contexts", None)
    prefix = "memory/" if contexts is None else "memory/experts/"
    storage = {prefix + name: x for name, x in arrays.items()}
    if (rows := arrays.get("replay")) is not None:  # its last column was the step's context
        own = [rows[rows[:, -1] == context, :-1] for context in range(contexts or 1)]
        seen = np.array([len(x) * step // max(len(rows), 1) for x in own], np.int32)
        capacity = named_leaves({"memory": learner.state.memory})[prefix + "replay/rows"].shape[-2]
        stack = np.stack([np.pad(x, [(0, capacity - len(x)), (0, 0)]) for x in own])
        if len(rows) < capacity:  # or else an expert would sample rows that it does not have
            seen = np.array(list(map(len, own)), np.int32)
        elif contexts:
            stack = np.stack([np.resize(x, stack.shape[1:]) for x in own])
            seen = np.where(seen > 0, np.maximum(seen, capacity), 0).astype(np.int32)
        storage[prefix + "replay/rows"] = stack if contexts else stack[0]
        storage[prefix + "replay/seen"] = seen if contexts else seen[0, ...]
    return storage


def _replay_state(learner: Learner, buffer: ReplayBuffer, arrays: Mapping[str, Array]) -> Tree:
    """Each row held both of its observations. They are added again, each at its old place."""
    task, state = learner.task, buffer.init()
    head, filled = padded(arrays["cursor"], np.zeros(2)).tolist()
    rows = padded(arrays["rows"], np.empty((filled, 0)))[
        (head - np.arange(filled, 0, -1)) % max(filled, 1)
    ]
    state = state._replace(cursor=jax.numpy.array([(head - filled) % buffer.capacity, 0], np.int32))
    size, choices = task.observations.size, int(np.prod(task.actions.shape))
    add, chunks = jax.jit(buffer.add, donate_argnums=0), range(filled, 0, -task.window_steps)
    for chunk in np.split(rows, sorted(x for x in chunks if task.num_envs <= x < filled)):
        if len(chunk):
            ends = np.cumsum([size, choices, 1, 1, 1, size])
            observation, action, reward, *flags, following, mask = np.split(
                chunk[:, None], ends, -1
            )
            terminated, truncated = (x[..., 0] > 0 for x in flags)
            steps = Rollout(observation, action, reward[..., 0], following, terminated, truncated)
            state = add(state, steps._replace(next_mask=mask))
    if state.levels is None:
        return state
    levels: Tree = [padded(arrays[f"levels/{index}"], x) for index, x in enumerate(state.levels)]
    return state._replace(levels=levels, top_priority=arrays["top_priority"])


def _collector(learner: Learner, saved: Mapping[str, Any], parts: Parts) -> dict[str, Any]:
    if "arrays" in saved:  # a compiled environment's
        arrays = dict(saved["arrays"])
        return {**saved, "carry": arrays.pop("carry", None), "arrays": arrays, "pending": None}
    _, _, _, terminated, truncated, _, _, _, observation, following, *rest = saved["rows"]
    mask, next_mask, action, reward, _, label, _, *carries = rest
    steps = Rollout(
        observation, action, reward.astype(np.float32), following, terminated, truncated
    )
    if saved["shown"]["masked"]:
        steps = steps._replace(mask=mask, next_mask=next_mask)
    if carries:
        steps = steps._replace(carry=carries[0], next_carry=carries[1])
    if BOUNDARIES in learner.algorithm.privileges and "provider" in parts:
        labels = Labels()
        labels.load_state_dict(parts["provider"]["labels"])
        steps = steps._replace(regime=labels.roots_by_code()[label])
    return {**saved, "pending": list(steps) if len(reward) else None}
