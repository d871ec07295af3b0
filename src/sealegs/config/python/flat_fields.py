"""The flat hierarchy: a policy's fields, and the sections within it, may be written higher up."""

from collections.abc import Mapping
from typing import Any

from sealegs.config.documents import Document
from sealegs.config.python.component_types import SLOTS
from sealegs.config.python.defaults import merge
from sealegs.config.python.main_config import section_at
from sealegs.errors import KeyPath, SettingError, dotted

_SECTIONS = ("learn", "collect", "eval", "other")
_DEEPER = (("eval", "evaluator", "eval_freq"), ("other", "replay_buffer", "replay_buffer_size"))

TOP_LEVEL = {
    "buffer": "replay_buffer",
    "replay_buffer": "replay_buffer",
    "learner": "learner",
    "collector": "collector",
    "evaluator": "evaluator",
}
"""The sections that may stand beside `policy`, with their slots."""
_WORKERS_OWN = {
    "learner": ("hook", "train_iterations", "dataloader", "log_policy", "load_path"),
    "collector": ("deepcopy_obs", "transform_obs", "collect_print_freq", "get_train_sample"),
}
"""Any other key of these, such as `batch_size` or `n_sample`, belongs to `learn` or `collect`."""


def other_spellings(defaults: Mapping[str, Any]) -> dict[KeyPath, KeyPath]:
    """Each place where a field may also be written, with the place where its default is."""
    sections = [name for name in _SECTIONS if isinstance(defaults.get(name), Mapping)]
    nested: list[KeyPath] = [(name, key) for name in sections for key in defaults[name]]
    nested += [path for path in _DEEPER if _holds(defaults, path)]
    names = [path[-1] for path in nested]
    spellings: dict[KeyPath, KeyPath] = {
        path[-1:]: path
        for path in nested
        if path[-1] not in defaults and names.count(path[-1]) == 1
    }
    for key, value in defaults.items():
        if key not in (*names, "type") and not isinstance(value, Mapping):
            spellings |= {(name, key): (key,) for name in _SECTIONS}
    return spellings


def copy_home(document: Document, defaults: Mapping[str, Any]) -> None:
    """Copy each of the user's policy fields to where the policy reads it. The original stays."""
    for spelling, place in other_spellings(defaults).items():
        if _holds(document.data, written := ("policy", *spelling)):
            _copy(document, written, ("policy", *place))


def copy_sections_home(document: Document, declared: Mapping[str, Mapping[str, Any]]) -> None:
    """The same for the top-level sections. `declared` has the defaults of a slot's given class."""
    for name, slot in TOP_LEVEL.items():
        if not isinstance(section := document.at((name,)), Mapping):
            continue
        home = SLOTS[slot].path
        own = [*_WORKERS_OWN.get(slot, ()), *declared[slot], *section_at(document, home)]
        for key in section:
            is_the_policys = slot in _WORKERS_OWN and key not in (*own, "type", "import_names")
            _copy(document, (name, key), (*(home[:-1] if is_the_policys else home), key))


def _copy(document: Document, written: KeyPath, home: KeyPath) -> None:
    value, there = document.at(written), document.at(home)
    if isinstance(value, Mapping) and isinstance(there, Mapping):
        value, there = merge(there, value), merge(value, there)
    if _holds(document.data, home) and there is not value and there != value:
        raise SettingError(
            written, f"is {value!r}, but {dotted(home)} is {there!r}. They are one setting"
        )
    document.put(home, Document(value, document.source.under(*written)))


def _holds(data: Mapping[str, Any], path: KeyPath) -> bool:
    holder = Document(data).at(path[:-1])
    return isinstance(holder, Mapping) and path[-1] in holder
