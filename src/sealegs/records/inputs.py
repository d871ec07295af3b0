"""The stored hashes of the code and the files that a run depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self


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


@dataclass(frozen=True)
class World:
    """The code and files behind a run's environment and reward. The learner's are left out."""

    hashes: Mapping[str, str] | None
    """None for a run with no `InputRecord`, which is compared by `source_hashes`."""
    source_hashes: Mapping[str, str]
    """The summary's `code`: hashes of whole source files, the learner's included."""
    names: frozenset[str]
    mixed: tuple[str, ...]
    """What changed during the run, under `--allow-code-change`."""

    @classmethod
    def of(cls, summary: Mapping[str, Any], config: Mapping[str, Any]) -> Self:
        code = dict(summary.get("code") or {})
        if (record := InputRecord.stored_in(summary)) is not None:
            every = record.hashes
            hashes = {name: every[name] for name in record.world}
            return cls(hashes, code, frozenset(hashes), tuple(record.mixed))
        names = frozenset(code.keys() & _named_code([config.get("env"), config.get("reward")]))
        events = [x for x in summary.get("events", ()) if x["event"] == "code_changed"]
        return cls(None, code, names, tuple(name for x in events for name in x["modules"]))

    def differences(self, other: "World") -> list[str]:
        """The modules and files that both runs used, and that were not the same in both."""
        ours, theirs = self.hashes, other.hashes
        if ours is None or theirs is None:
            ours, theirs = self.source_hashes, other.source_hashes
        shared = (self.names | other.names) & ours.keys() & theirs.keys()
        return sorted({*(x for x in shared if ours[x] != theirs[x]), *self.mixed, *other.mixed})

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
