"""Giving a plain component its saved value while it stays the object that others refer to."""

import copy
import random
from collections import deque
from collections.abc import Callable, MutableMapping
from typing import Any, cast

import numpy as np

from sealegs.checkpoint.values import torch_values
from sealegs.checkpoint.values.classes import GENERATORS, fields_of, has_mutable_fields
from sealegs.checkpoint.values.snapshots import IMMUTABLE, copy_tensor

Undo = list[Callable[[], object]]
"""Steps that reverse a load, to be run from last to first."""


def restore(live: Any, saved: Any, undo: Undo) -> Any:
    """Make `live` equal `saved` and return it. If `live` is immutable, return `saved`."""
    if _is_generator(live):
        _require(type(saved) is type(live), live, saved)
        _change(_set_generator, live, copy.deepcopy(live), saved, undo)
    elif torch_values.is_tensor(live):
        _require(torch_values.is_tensor(saved) and _same_layout(live, saved), live, saved)
        _change(_set_tensor, live, copy_tensor(live.detach()), saved, undo)
    elif isinstance(live, np.ndarray) and live.flags.writeable:
        _require(isinstance(saved, np.ndarray) and _same_layout(live, saved), live, saved)
        _require(hasattr(live, "mask") or not hasattr(saved, "mask"), live, saved)
        _change(_set_items, live, live.copy(), saved, undo)
    elif isinstance(live, MutableMapping):
        _require(hasattr(saved, "keys"), live, saved)
        _change(_set_members, live, dict(live), keeping_identity(live, dict(saved), undo), undo)
    elif isinstance(live, set):
        _require(isinstance(saved, set), live, saved)
        _change(_set_members, live, set(live), saved, undo)
    elif isinstance(live, list | deque | bytearray):
        _require(isinstance(saved, type(live)) and _fits(live, saved), live, saved)
        items = keeping_identity(list(live), list(saved), undo)
        _change(_set_sequence, live, list(live), items, undo)
    elif has_mutable_fields(live):
        _require(type(saved) is type(live), live, saved)
        fields = keeping_identity(fields_of(live), fields_of(saved), undo)
        _change(_set_fields, live, fields_of(live), fields, undo)
    else:
        return keeping_identity(live, saved, undo)
    return live


def keeping_identity(live: Any, saved: Any, undo: Undo) -> Any:
    """`saved`, but with the live generators and trainable tensors, which others hold on to."""
    if type(live) in IMMUTABLE:
        return saved
    if _is_generator(live) and type(saved) is type(live):
        return restore(live, saved, undo)
    if torch_values.is_tensor(live) and live.requires_grad and live.is_leaf:
        return restore(live, saved, undo)
    if isinstance(live, MutableMapping) and isinstance(saved, dict):
        for key in saved.keys() & live.keys():
            saved[key] = keeping_identity(live[key], saved[key], undo)
    elif type(live) is type(saved) and type(saved) in (list, tuple):
        if IMMUTABLE.issuperset(map(type, live)):
            return saved
        kept = [keeping_identity(*pair, undo) for pair in zip(live, saved, strict=False)]
        if type(saved) is tuple:
            return (*kept, *saved[len(kept) :])
        saved[: len(kept)] = kept  # in place, as something else that was saved may refer to it
    return saved


def _change(setter: Callable[[Any, Any], None], live: Any, old: Any, new: Any, undo: Undo) -> None:
    undo.append(lambda: setter(live, old))
    setter(live, new)


def _is_generator(value: object) -> bool:
    return isinstance(value, GENERATORS) or torch_values.is_generator(value)


def _same_layout(live: Any, saved: Any) -> bool:
    return bool(live.shape == saved.shape and live.dtype == saved.dtype)


def _fits(live: Any, saved: Any) -> bool:
    return getattr(live, "maxlen", None) is None or len(saved) <= live.maxlen


def _require(matches: bool, live: object, saved: object) -> None:
    if not matches:
        raise ValueError(f"{_summary(saved)} was saved, which does not fit {_summary(live)}")


def _summary(value: Any) -> str:
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"a {value.dtype} {type(value).__name__} of shape {tuple(value.shape)}"
    if isinstance(value, deque):
        return f"a deque with maxlen {value.maxlen}"
    return f"a {type(value).__name__}"


def _set_tensor(live: Any, value: Any) -> None:
    live.detach().copy_(value.detach())


def _set_items(live: Any, value: Any) -> None:
    live[...] = value


def _set_members(live: Any, members: Any) -> None:
    if isinstance(live, dict) and hasattr(live, "__dict__"):
        for key in list(live):  # EasyDict mirrors its keys as attributes, which `clear` forgets
            vars(live).pop(key, None)
    live.clear()
    live.update(members)


def _set_sequence(live: Any, items: Any) -> None:
    live.clear()
    live.extend(items)


def _set_fields(live: Any, fields: dict[str, Any]) -> None:
    for name in fields_of(live).keys() - fields.keys():
        getattr(live, "__dict__", {}).pop(name, None)
    for name, value in fields.items():
        object.__setattr__(live, name, value)


def _set_generator(live: Any, source: Any) -> None:
    if isinstance(live, np.random.Generator):
        _set_generator(live.bit_generator, source.bit_generator)
    elif isinstance(live, np.random.BitGenerator):
        # Unlike assigning `state`, this also restores the seed sequence that `spawn` draws on.
        cast(Any, live).__setstate__((source.state, source.seed_seq))
    elif isinstance(live, np.random.RandomState):
        live.set_state(source.get_state(legacy=False))
    elif isinstance(live, random.Random):
        live.setstate(source.getstate())
    else:
        live.set_state(source.get_state())
