"""The stored hashes of the code and the files that a run depends on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

STATE = "state"
"""In place of the hash of a value that the run's own code changes, such as a counter or a cache."""


@dataclass(frozen=True)
class InputRecord:
    """The `inputs` field of a run's summary, and of its checkpoints."""

    modules: Mapping[str, str] = field(default_factory=dict)
    """The hash of each module, and of each definition in a script."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The hash of each file that was read."""
    world: Sequence[str] = ()
    """The modules and files that belong to the environment or the reward."""
    outputs: Sequence[str] = ()
    """The files that the user's code wrote, which are therefore not inputs."""
    mixed: Sequence[str] = ()
    """The part of `world` that changed during the run."""
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By module, the hash of each global and class attribute as the run began."""

    @classmethod
    def stored_in(cls, stored: Mapping[str, Any]) -> Self | None:
        """None for a summary or checkpoint that has only the `code` hashes of whole files."""
        if not isinstance(inputs := stored.get("inputs"), Mapping):
            return None
        return cls(**{x.name: inputs[x.name] for x in fields(cls) if x.name in inputs})

    @property
    def hashes(self) -> dict[str, str]:
        return {**self.modules, **self.files}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def changed_values(
    ours: Mapping[str, Mapping[str, str]], theirs: Mapping[str, Mapping[str, str]]
) -> list[str]:
    """The dotted names at which two `InputRecord.values` differ, in the modules that both have."""
    return sorted(
        f"{module}.{name}"
        for module in ours.keys() & theirs.keys()
        for name in ours[module].keys() | theirs[module].keys()
        if len(pair := {ours[module].get(name), theirs[module].get(name)}) > 1 and STATE not in pair
    )


@dataclass(frozen=True)
class World:
    """The code and files behind a run's environment and reward. The learner's are kept apart."""

    hashes: Mapping[str, str] | None
    """None for a run with no `InputRecord`, which is compared by `source_hashes`."""
    source_hashes: Mapping[str, str]
    """The summary's `code`: hashes of whole source files, the learner's included."""
    names: frozenset[str]
    mixed: tuple[str, ...]
    """What changed during the run, under `--allow-code-change`."""
    record: InputRecord = field(default_factory=InputRecord)

    @classmethod
    def of(cls, summary: Mapping[str, Any], config: Mapping[str, Any]) -> Self:
        code = dict(summary.get("code") or {})
        if (record := InputRecord.stored_in(summary)) is not None:
            every = record.hashes
            hashes = {name: every[name] for name in record.world}
            return cls(hashes, code, frozenset(hashes), tuple(record.mixed), record)
        names = frozenset(code.keys() & _named_code([config.get("env"), config.get("reward")]))
        events = [x for x in summary.get("events", ()) if x["event"] == "code_changed"]
        return cls(None, code, names, tuple(name for x in events for name in x["modules"]))

    def differences(self, other: "World") -> list[str]:
        """The modules and files that both runs used, and that were not the same in both."""
        ours, theirs = self.hashes, other.hashes
        if ours is None or theirs is None:
            ours, theirs = self.source_hashes, other.source_hashes
        shared = (self.names | other.names) & ours.keys() & theirs.keys()
        found = {*(x for x in shared if ours[x] != theirs[x]), *self.mixed, *other.mixed}
        return sorted(found) or self._changed_values(other, shared)

    def learner_differences(self, other: "World") -> list[str]:
        """As `differences`, for the modules and files that are no part of the world."""
        ours, theirs = self.record.hashes, other.record.hashes
        shared = (ours.keys() & theirs.keys()) - self.names - other.names
        found = sorted(x for x in shared if ours[x] != theirs[x])
        return found or self._changed_values(other, shared)

    def _changed_values(self, other: "World", modules: Collection[str]) -> list[str]:
        ours = {name: own for name, own in self.record.values.items() if name in modules}
        return changed_values(ours, other.record.values)

    def __hash__(self) -> int:
        return hash((frozenset((self.hashes or {}).items()), self.names, self.mixed))


def _named_code(value: Any) -> set[str]:
    """The modules and the script definitions that `module:name` settings refer to."""
    if isinstance(value, Mapping | list):
        items = value.values() if isinstance(value, Mapping) else value
        return {name for item in items for name in _named_code(item)}
    if isinstance(value, str) and ":" in value:
        return {value.partition(":")[0], value.replace(":", ".")}
    return set()
