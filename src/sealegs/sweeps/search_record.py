"""What a search stores: each family's trials, and `search.json`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sealegs.config.schemas.search import Range, SearchConfig
from sealegs.config.schemas.sweep import public_value, spelt
from sealegs.config.values.plain_data import as_json_data
from sealegs.errors import InputError
from sealegs.records.directory import write_json
from sealegs.records.layout import SEARCH_FOLDER, folder_name
from sealegs.records.reading import read_json
from sealegs.sweeps.directory import writing
from sealegs.sweeps.sampling import Point, settings_at

_TRIALS_NAME = "trials.json"


@dataclass
class Trial:
    """One point of the ranges. It has a value or an error once its round has ended."""

    point: Point
    value: float | None = None
    error: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.value is not None or self.error is not None


@dataclass
class Record:
    """One family's search. Proposals are stored before they run, so a resume meets the same."""

    family: str
    budget: int
    definition: dict[str, Any]
    """Everything in the `search` section that its trials depend on."""
    trials: list[Trial] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        with writing(folder):
            write_json(folder / _TRIALS_NAME, asdict(self))


def folder_of(directory: Path, family: str) -> Path:
    return directory / SEARCH_FOLDER / folder_name(family)


def read_record(folder: Path) -> Record | None:
    if not (stored := read_json(path := folder / _TRIALS_NAME)):
        return None
    try:
        trials = [Trial(**each) for each in stored["trials"]]
        return Record(stored["family"], stored["budget"], stored["definition"], trials)
    except (KeyError, TypeError):
        raise InputError(f"{path} is not a list of trials that a search wrote. Move it") from None


def read_records(directory: Path) -> list[Record]:
    folders = sorted(path.parent for path in directory.glob(f"{SEARCH_FOLDER}/*/{_TRIALS_NAME}"))
    return list(filter(None, map(read_record, folders)))


def definition_of(
    search: SearchConfig, origin: str, direction: str, steps: dict[str, int]
) -> dict[str, Any]:
    """`steps` is the length of a trial's run on each task."""
    ranges = {
        key: {each.kind: [public_value(key, x) for x in each.values]}
        for key, each in search.ranges[origin].items()
    }
    own = {"ranges": ranges, "direction": direction, "steps": steps}
    return dict(as_json_data({k: x for k, x in search.to_dict().items() if k != "trials"} | own))


def describe_family(search: SearchConfig, origin: str, trials: list[Trial], best: int) -> Any:
    """A family's entry in `search.json`."""
    ranges = search.ranges[origin]

    def public(trial: Trial) -> dict[str, Any]:
        return {key: public_value(key, x) for key, x in settings_at(trial.point, ranges).items()}

    return {
        "best_trial": best,
        "value": trials[best].value,
        "settings": [
            {
                "path": key,
                "value": value,
                "range": _describe_range(key, ranges[key]),
                "at_edge": ranges[key].is_at_edge(value),
            }
            for key, value in public(trials[best]).items()
        ],
        "failed_trials": sum(trial.value is None for trial in trials),
        "history": [
            {"trial": number, "settings": public(trial), "value": trial.value, "error": trial.error}
            for number, trial in enumerate(trials)
        ],
    }


def _describe_range(key: str, each: Range) -> str:
    if each.choice is not None:
        return f"one of {', '.join(spelt(public_value(key, x)) for x in each.choice)}"
    low, high = each.values
    kind = each.kind.replace("int_", "whole numbers, ").replace("_", "-")
    return f"{kind} from {low:.12g} to {high:.12g}"
