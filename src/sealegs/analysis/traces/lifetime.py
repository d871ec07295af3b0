"""A trace, at either level, as segments and series."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import polars as pl

from sealegs.analysis.traces.runs import MemoryRun, Run
from sealegs.analysis.traces.series import Floats, Positions, Series
from sealegs.errors import InputError
from sealegs.records.episodes import Episodes, OpenEpisodes, as_written
from sealegs.records.reading import locate_row, read_columns
from sealegs.records.windows import segment_starts

_log = logging.getLogger(__name__)

_LABELS = {"step": pl.Int64(), "regime_id": pl.Categorical(), "regime_origin": pl.Categorical()}
_STEP_COLUMNS = {
    "reward": pl.Float64(),
    "terminated": pl.Boolean(),
    "truncated": pl.Boolean(),
    "fresh_world": pl.Boolean(),
    "env_index": pl.Int64(),
}
_WINDOW_COLUMNS = {
    "steps": pl.Int64(),
    "reward_sum": pl.Float64(),
    "reward_spread": pl.Float64(),
    "episode_ends": pl.List(pl.Int64),
    "episode_lengths": pl.List(pl.Int64),
    "episode_returns": pl.List(pl.Float64),
}
_STEP_MAPPINGS = ("reward_components", "info")
_WINDOW_MAPPINGS = ("reward_component_sums", "info_counts", "info_sums", "info_spreads")


@dataclass(frozen=True)
class Segment:
    """An unbroken run of one label. Positions count the trace's steps from its first."""

    label: str
    origin: str
    """One label for all the regimes that are the same world as it: aliases, and equivalents."""
    start: int
    stop: int
    shifted_from: str | None
    """The label before it, if the world changed with the label."""
    encounter: int
    """How many segments had this label before."""


@dataclass(frozen=True)
class Lifetime:
    """Everything in a trace that can be scored."""

    length: int
    segments: list[Segment]
    reward: Series
    episodes: Episodes
    num_envs: int
    components: Mapping[str, Series]
    info: Mapping[str, Series]
    resolution: int
    """The steps that the widest row covers."""
    step_numbers: tuple[Floats, Floats]
    """Some positions and their step numbers, between which the rest lie evenly."""

    @property
    def episodic(self) -> bool:
        """Whether an episode ended before the run did."""
        return bool((self.episodes.ends < self.length - self.num_envs).any())

    def returns(self) -> Series:
        """The return of each episode, at its last step."""
        return Series.of_episodes(self.episodes, self.length)

    def first_returns(self, segments: Sequence[Segment]) -> list[float | None]:
        """For each segment, the mean return of the first episode that each env begins in it."""
        episodes, num_envs = self.episodes, self.num_envs
        begins = episodes.ends - (episodes.lengths - 1) * num_envs
        starts, stops = [part.start for part in segments], [part.stop for part in segments]
        sums, counts = np.zeros((2, len(segments)))
        for env in np.unique(begins % num_envs):
            own = np.flatnonzero(begins % num_envs == env)
            following = np.searchsorted(begins[own], starts)
            found = following < np.searchsorted(begins[own], stops)
            sums[found] += episodes.returns[own[following[found]]]
            counts += found
        return [float(total / n) if n else None for total, n in zip(sums, counts, strict=True)]

    def step_at(self, positions: Positions | float) -> Any:
        return np.interp(positions, *self.step_numbers)

    def position_at(self, steps: Positions | float) -> Any:
        return np.interp(steps, *self.step_numbers[::-1])


def read_lifetime(run: Run, info_key: str | None = None) -> Lifetime:
    """Read a run's trace. `info_key` is read even if the first row lacks it."""
    first_row = run.first_row or {}
    by_window = "reward_sum" in first_row
    needed = ("step", "regime_id", *(_WINDOW_COLUMNS if by_window else ["reward"]))
    if lacking := [name for name in needed if name not in first_row]:
        _refuse(run, 0, f"this row has no {lacking[0]}. A trace needs step, regime_id and reward")

    columns: dict[str, pl.DataType] = {
        **_LABELS,
        **(_WINDOW_COLUMNS if by_window else _STEP_COLUMNS),
    }
    for name in _WINDOW_MAPPINGS if by_window else _STEP_MAPPINGS:
        keys = _numeric_keys(first_row.get(name), own="format_version" in run.metadata)
        if name == "info" and info_key and "format_version" not in run.metadata:
            keys = list(dict.fromkeys([*keys, info_key]))
        if keys:
            columns[name] = pl.Struct(dict.fromkeys(keys, pl.Float64))
    if isinstance(run.source, MemoryRun):
        rows = _select(run.source.trace, columns)
    else:
        rows = read_columns(run.source.trace, columns)

    for name in needed:
        if name != "regime_id" and rows[name].has_nulls():
            _refuse(run, rows[name].is_null().arg_true()[0], f"{name} is missing or null")
    return _of_windows(run, rows) if by_window else _of_steps(run, rows)


def _numeric_keys(mapping: object, *, own: bool) -> list[str]:
    """Our traces hold numbers or null under every key. Another tool's may hold anything."""
    items = mapping.items() if isinstance(mapping, Mapping) else ()
    return [
        key for key, value in items if isinstance(value, int | float) or (own and value is None)
    ]


def _select(trace: pl.DataFrame, columns: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """What `read_columns` would give, for a trace in memory."""

    def column(name: str, kind: pl.DataType) -> pl.Expr:
        if name not in trace.columns:
            return pl.lit(None, kind).alias(name)
        if isinstance(kind, pl.Struct):
            held = trace[name].struct.fields
            return pl.struct(pl.col(name).struct[f.name] for f in kind.fields if f.name in held)
        return pl.col(name).cast(pl.String) if kind == pl.Categorical else pl.col(name)

    return trace.select(column(name, kind).alias(name) for name, kind in columns.items())


def _of_steps(run: Run, rows: pl.DataFrame) -> Lifetime:
    steps = rows["step"].to_numpy()
    _check_order(run, steps, np.ones(1))
    rewards = as_written(rows["reward"])
    if len(bad := np.flatnonzero(~np.isfinite(rewards))):
        _refuse(run, bad[0], f"reward is {rewards[bad[0]]}, and must be a finite number")

    copy_of = rows["env_index"].fill_null(0).to_numpy()
    num_envs = max(int(copy_of.max()), 0) + 1
    episodes = Episodes(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    if num_envs > 1 and not np.array_equal(copy_of, np.arange(len(rows)) % num_envs):
        num_envs = 1  # Another tool's order of environments, in which episodes cannot be followed.
    else:
        whole_ticks = rows[: len(rows) - len(rows) % num_envs]
        episodes, _ = OpenEpisodes.at_start(num_envs).advance(whole_ticks)

    starts = segment_starts(rows["regime_id"], num_envs)
    if num_envs > 1 and len(segment_starts(rows["regime_id"])) > len(starts):
        _log.warning("%s: its environments differ in regime. The first one's is used.", run.place)
    edges = np.arange(len(rows) + 1.0)
    components, info = (
        {name: Series.of_steps(values, edges) for name, values in _fields(rows, mapping).items()}
        for mapping in _STEP_MAPPINGS
    )
    stride = (steps[-1] - steps[0]) / (len(steps) - 1) if len(steps) > 1 else 1
    known = np.array([0, len(rows) - 1]) if stride == 1 else np.arange(len(rows))
    return Lifetime(
        length=len(rows),
        segments=_segments(run, rows[starts], np.append(starts, len(rows))),
        reward=Series.of_steps(rewards, edges),
        episodes=episodes,
        num_envs=num_envs,
        components=components,
        info=info,
        resolution=1,
        step_numbers=(np.append(known, edges[-1]), np.append(steps[known], steps[-1] + stride)),
    )


def _of_windows(run: Run, rows: pl.DataFrame) -> Lifetime:
    steps, widths = rows["step"].to_numpy(), rows["steps"].to_numpy()
    _check_order(run, steps, widths[:-1])
    edges = np.append(0, np.cumsum(widths))
    length, num_envs = int(edges[-1]), (run.first_row or {}).get("num_envs", 1)

    ends, lengths, returns = (
        rows[f"episode_{name}"].explode().drop_nulls().to_numpy()
        for name in ("ends", "lengths", "returns")
    )
    row_starts = np.repeat(edges[:-1], rows["episode_ends"].list.len().to_numpy())

    starts = segment_starts(rows["regime_id"])
    terms, counts, sums, spreads = (_fields(rows, name) for name in _WINDOW_MAPPINGS)
    reward_sums, reward_spreads = rows["reward_sum"].to_numpy(), rows["reward_spread"].to_numpy()
    return Lifetime(
        length=length,
        segments=_segments(run, rows[starts], np.append(edges[starts], length)),
        reward=Series.of_sums(edges, widths, reward_sums, reward_spreads),
        episodes=Episodes(row_starts + ends, lengths, returns),
        num_envs=num_envs,
        components={name: Series.of_sums(edges, widths, total) for name, total in terms.items()},
        info={key: Series.of_sums(edges, counts[key], sums[key], spreads[key]) for key in sums},
        resolution=int(widths.max()),
        step_numbers=(np.array([0.0, length]), np.array([0.0, length]) + steps[0]),
    )


def _fields(rows: pl.DataFrame, name: str) -> dict[str, Floats]:
    if name not in rows.columns:
        return {}
    return {column.name: as_written(column) for column in rows[name].struct.unnest()}


def _segments(run: Run, first_rows: pl.DataFrame, edges: Positions) -> list[Segment]:
    """Steps without a label belong to no segment, and there is no shift into or out of them."""
    segments: list[Segment] = []
    encounters: dict[str, int] = {}
    labels = first_rows.select("regime_id", "regime_origin").iter_rows()
    for (label, origin), start, stop in zip(labels, edges[:-1], edges[1:], strict=True):
        if label is not None:
            encounter = encounters[label] = encounters.get(label, -1) + 1
            world = run.canonical_regime(origin or label)
            before = segments[-1] if segments and segments[-1].stop == start else None
            previous = before.label if before and before.origin != world else None
            segments.append(Segment(label, world, int(start), int(stop), previous, encounter))
    if not segments:
        _refuse(run, 0, "regime_id is null on every row. Give a run of one regime any label")
    return segments


def _check_order(run: Run, steps: Positions, widths: Positions) -> None:
    """Any trace's steps rise. Ours leave no gap, so a gap means that lines were lost."""
    rises = np.diff(steps)
    wrong = rises != widths if "format_version" in run.metadata else rises <= 0
    if wrong.any():
        row = int(wrong.argmax()) + 1
        cause = "Lines are missing" if rises[row - 1] > 0 else "A trace holds one run, in order"
        _refuse(run, row, f"step {steps[row]} follows step {steps[row - 1]}. {cause}")


def _refuse(run: Run, row: int, problem: str) -> NoReturn:
    if isinstance(run.source, MemoryRun):
        raise InputError(f"{run.name}, row {row}: {problem}.")
    raise InputError(f"{locate_row(run.source.trace, row)}: {problem}.")
