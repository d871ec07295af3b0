"""The state of a user's object, taken from its attributes.

A DI-engine reward model's own `state_dict` holds its weights at most, and an exact resume also
needs its optimiser, its running statistics and the data that it has collected.
"""

import sys
from collections.abc import Mapping
from typing import Any

from sealegs.checkpoint.adapters import has_state_dict
from sealegs.checkpoint.values.arrays import UnsupportedValueError
from sealegs.checkpoint.values.classes import is_dataclass_instance
from sealegs.checkpoint.values.encoding import encode
from sealegs.checkpoint.values.in_place import keeping_identity


def state_of(holder: Any, within: tuple[int, ...] = ()) -> dict[str, Any]:
    """The holder's own state dict, its plain members, and the same of the objects in it."""
    state: dict[str, Any] = {"values": {}, "objects": {}}
    if has_state_dict(holder):
        state["own"] = holder.state_dict()
        if within:  # a module or an optimiser, whose state dict is whole
            return state
    for key, member in _members(holder).items():
        if _is_plain(member):
            state["values"][key] = member
        elif id(member) not in (*within, id(holder)) and _may_have_state(member):
            state["objects"][key] = state_of(member, (*within, id(holder)))
    return state


def restore(holder: Any, state: Mapping[str, Any]) -> None:
    members = _members(holder)
    for key, inner in state["objects"].items():
        if members.get(key) is None:
            raise ValueError(
                f"{type(holder).__name__}'s {key!r} was saved, and a new one has none to restore. "
                "Create it in the constructor"
            )
        restore(members[key], inner)
    for key, value in state["values"].items():
        value = keeping_identity(members.get(key), value, [])
        if not isinstance(holder, tuple):
            (holder if isinstance(holder, dict | list) else vars(holder))[key] = value
    if "own" in state:
        holder.load_state_dict(state["own"])


def _members(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder))
    return dict(holder if isinstance(holder, dict) else getattr(holder, "__dict__", {}))


def _is_plain(value: Any) -> bool:
    """Whether a checkpoint can make it again. It makes no instance of a class of the user's."""
    is_own_dict = isinstance(value, dict) and hasattr(value, "__dict__")
    if has_state_dict(value) or is_dataclass_instance(value) or is_own_dict:
        return False
    try:
        return encode(value) is not None
    except UnsupportedValueError:
        return False


def _may_have_state(value: Any) -> bool:
    """Functions, loggers, locks and files have none that a resume needs."""
    if has_state_dict(value) or isinstance(value, dict | list | tuple):
        return True
    package = type(value).__module__.partition(".")[0]
    return package == "__main__" or package not in sys.stdlib_module_names
