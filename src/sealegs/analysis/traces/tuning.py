"""What a sweep's search chose for each family, from its `search.json`."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from sealegs.analysis.traces.runs import MemoryRun, Run
from sealegs.errors import InputError, dotted
from sealegs.records.layout import SEARCH_NAME, SWEEP_NAME
from sealegs.records.reading import read_json


class TunedSetting(BaseModel, defer_build=True):
    path: str
    value: Any
    range: str
    at_edge: bool


class TunedFamily(BaseModel, defer_build=True):
    best_trial: int
    value: float | None
    settings: list[TunedSetting]


class Search(BaseModel, defer_build=True):
    """The budget that each family had, and its best trial."""

    objective: str
    direction: Literal["maximize", "minimize"]
    trials: int
    seeds: list[int]
    steps: int | None
    """None if a trial ran the whole lifetime."""
    families: dict[str, TunedFamily]


def read_searches(runs: Iterable[Run]) -> list[Search]:
    """The search of each sweep that `runs` are cells of, for the families that are among them."""
    on_disk = [(x.source, x.family) for x in runs if not isinstance(x.source, MemoryRun)]
    cells = dict.fromkeys((paths.directory.resolve().parent, family) for paths, family in on_disk)
    searches = []
    for sweep in dict.fromkeys(sweep for sweep, _ in cells):
        if not ((path := sweep / SEARCH_NAME).is_file() and (sweep / SWEEP_NAME).is_file()):
            continue
        try:
            search = Search.model_validate(read_json(path))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{path}: {dotted(first['loc'])}: {first['msg']}.") from None
        search.families = {k: v for k, v in search.families.items() if (sweep, k) in cells}
        searches += [search] if search.families else []
    return searches
