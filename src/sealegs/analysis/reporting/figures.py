"""The figures of a study: their panels' rows, and what their captions say."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, Literal

import numpy as np
import polars as pl

from sealegs.analysis.comparing import curves
from sealegs.analysis.comparing.categories import MAX_SPANS, Timeline, is_category, timeline
from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.curves import MAX_DRAWN_SHIFTS, Curve
from sealegs.analysis.reporting import charts, definitions, wording
from sealegs.analysis.reporting.labels import short_labels, wrapped_labels
from sealegs.analysis.reporting.tables import further_metrics
from sealegs.analysis.scoring.metrics import SIX_METRICS
from sealegs.analysis.scoring.worlds import grouped, share_a_schedule, shared_segments
from sealegs.analysis.traces.runs import Run
from sealegs.analysis.traces.series import Floats
from sealegs.phrases import printable

Row = dict[str, Any]

_MAX_STAGES = 25
_MAX_PROBED_REGIMES = 24
_RETURN_NOTE = "A run's point is the mean return of the episodes that end in its steps. "
_BETTER = {+1: ", higher is better", -1: ", lower is better", 0: ""}


@dataclass(frozen=True)
class Panel:
    """One plot. In its rows, `family` is a place in `scored_families`."""

    title: str
    rows: list[Row]
    definition: str = ""
    domain: tuple[float, float] | None = None
    """The steps that it spans."""
    curves: Sequence[Curve] = ()
    family: int | None = None
    """The one family that it shows."""
    shift: int = 0
    """The one shift that it shows, if the reader chooses that."""


@dataclass(frozen=True)
class Figure:
    """Panels of one kind, with the name of their files and their section of the report."""

    name: str
    section: str
    title: str
    caption: str
    kind: Literal["curves", "small curves", "intervals", "heat maps", "strips"]
    panels: list[Panel]
    spec: Callable[..., charts.Spec]
    """Gives a panel's specification in a style."""
    shifts: Mapping[int, str] = field(default_factory=dict)
    """The names of the shifts that the reader can choose."""


def scored_families(study: Comparison) -> list[str]:
    """The families that figures show."""
    return study.families.filter(pl.col("runs") > 0)["family"].to_list()


def study_figures(study: Comparison) -> list[Figure]:
    """Every figure that the study has data for."""
    found = (figure for figure in _Figures(study).all() if figure.panels)
    return [replace(x, title=printable(wording.marked(x.title, study))) for x in found]


def rounded(values: Floats) -> list[Any]:
    """Lists of five significant digits, or more if the values differ only in their later ones.

    What is not finite is None.
    """
    known = np.isfinite(values)
    sizes = np.abs(np.where(known, values, 0))
    spread = np.ptp(values[known]) if known.any() else 0
    more = min(9, max(0, int(math.log10(sizes.max() / spread)))) if spread else 0
    decimals = (4 + more - np.floor(np.log10(np.where(sizes > 0, sizes, 1)))).clip(max=300)
    # Whole powers of ten are exact, and so the results have short decimal forms.
    up, down = 10 ** decimals.clip(min=0), 10 ** (-decimals).clip(min=0)
    short = ((values * up / down).round() * down / up).astype(object)
    short[~known] = None
    return list(short.tolist())


class _Figures:
    def __init__(self, study: Comparison) -> None:
        self.study = study
        self.families = {name: index for index, name in enumerate(scored_families(study))}
        self.tasks = grouped(study.digests, lambda digest: digest.run.task)
        self.bands = {task: self._bands(task) for task in self.tasks}
        signal = printable(wording.signal_name(study))
        self.signal = signal if signal.startswith("info.") else _sentence(signal)
        self.point_note = _RETURN_NOTE * (study.signal == "return")
        self.line_note = (
            "Lines are means over runs. Any shading around them is the 95% interval, cut off at "
            "the panel's edge. "
        ) * (len(study.results) > len(self.families))

    def all(self) -> Iterator[Figure]:
        lifetime = grouped(curves.lifetime_curves(self.study.digests), lambda curve: curve.kind)
        measures, timelines = self._read_updates()
        yield self._lifetime(lifetime.get("signal", []))
        yield from self._strips(timelines)
        yield self._aligned()
        yield self._by_shift()
        yield self._intervals()
        yield from self._frozen()
        yield from self._traced(lifetime)
        yield from self._learner(measures)

    def _read_updates(self) -> tuple[list[Curve], list[Timeline]]:
        series: list[curves.RunSeries] = []
        timelines = []
        for digest in self.study.digests:
            if "step" in (updates := digest.run.updates()).columns:
                named = [column for column in updates if is_category(column)]
                timelines += [timeline(digest, updates["step"], column) for column in named]
                series += curves.update_series(digest, updates.drop(x.name for x in named))
        return curves.update_curves(series), [each for each in timelines if each.spans]

    def _bands(self, task: str | None) -> list[tuple[float, float, str | None]]:
        """The segments that a task's runs share: unlabelled if only their steps agree.

        Neighbours with no shift between them are one band.
        """
        digests = self.tasks[task]
        parts, named = shared_segments(digests), share_a_schedule(digests)
        if not 0 < len(parts) <= MAX_DRAWN_SHIFTS + 1:
            return [(min(x.first_step for x in digests), max(x.end_step for x in digests), None)]
        bands: list[tuple[float, float, str | None]] = []
        for _, group in groupby(parts, lambda part: part.segment.origin):
            own = list(group)
            label = ", ".join(dict.fromkeys(part.segment.label for part in own))
            bands.append((own[0].step, own[-1].step + own[-1].steps, label if named else None))
        return bands

    def _panel(
        self, title: str, task: str | None, bands: Sequence[tuple[float, float, str | None]]
    ) -> Panel:
        if len(self.tasks) > 1:
            title = f"{title} ({task or 'no task'})" if title else task or "No task"
        short = short_labels([label for _, _, label in bands if label], 12)
        rows = [
            {"role": "band", "step": start, "stop": stop, "shaded": index % 2}
            | ({"label": short[label], "regime": printable(label)} if label else {})
            for index, (start, stop, label) in enumerate(bands)
        ]
        return Panel(printable(title), rows, domain=(bands[0][0], bands[-1][1]))

    def _curve_panel(self, own: Sequence[Curve], panel: Panel, offset: float = 0) -> Panel:
        rows = []
        covered = _covered(own)
        for index, curve in enumerate(own):
            count = len(curve.mean)
            marks_all = count <= (12 if offset or len(own) == 1 else len(own))
            rows.append(
                {
                    "role": "line",
                    "family": self.families[curve.family],
                    "step": ((curve.starts + curve.stops) / 2 + offset).tolist(),
                    **{name: rounded(getattr(curve, name)) for name in ("mean", "low", "high")},
                    "every": 1 if marks_all else max(len(own), round(2 * count**0.5)),
                    "phase": (index + 0.5) / len(own) if marks_all or len(own) > 1 else 1,
                    **_in_view(curve),
                    **covered.get(index, {}),
                }
            )
        return replace(panel, rows=[*panel.rows, *rows], curves=own)

    def _by_step(
        self, found: Sequence[Curve], name_of: Callable[[Curve], str], define: Callable[[str], str]
    ) -> list[Panel]:
        return [
            replace(
                self._curve_panel(own, self._panel(name, task, self.bands[task])),
                definition=printable(define(name)),
            )
            for (name, task), own in grouped(found, lambda x: (name_of(x), x.task)).items()
        ]

    def _lifetime(self, found: Sequence[Curve]) -> Figure:
        segments = max(len(shared_segments(own)) for own in self.tasks.values())
        caption = self.line_note + self.point_note
        if segments - 1 > MAX_DRAWN_SHIFTS:
            caption += f"There are {segments:,} segments, so each point covers whole ones."
        elif segments > 1:
            caption += "Bands mark the regimes."
        panels = self._by_step(found, lambda _: "", lambda _: "")
        spec = partial(charts.curves, x_title="Step", y_title=self.signal, named=True, counts=False)
        return Figure("lifetime", "Curves", "Over the lifetime", caption, "curves", panels, spec)

    def _aligned(self) -> Figure:
        digests = self.study.digests
        views = {0: curves.aligned_curves(digests), **curves.single_shift_curves(digests)}
        shifts = grouped(
            (
                (n, x.digest.run.task, s)
                for x in self.study.results
                for n, s in enumerate(x.shifts, 1)
            ),
            lambda entry: entry[0],
        )
        panels, names = [], {0: "All shifts, pooled"}
        for number, found in views.items():
            entries = shifts.get(number, [])
            if len(moves := {(x.previous, x.to, x.shift_step) for _, _, x in entries}) == 1:
                names[number] = printable(
                    "Shift {}: {} to {}, at step {:,}".format(number, *min(moves))
                )
            names.setdefault(number, f"Shift {number}")
            for task, own in grouped(found, lambda curve: curve.task).items():
                labels = {(x.previous, x.to) for _, place, x in entries if place == task}
                before, after = labels.pop() if len(labels) == 1 else ("before", "after the shift")
                start, stop = min(x.starts[0] for x in own), max(x.stops[-1] for x in own)
                bands = [(min(start, 0), 0, before), (0, max(stop, 0), after)]
                panel = self._curve_panel(own, self._panel("", task, bands))
                panels.append(replace(panel, shift=number))
        x_title = "Steps since the shift"
        spec = partial(
            charts.curves, x_title=x_title, y_title=self.signal, named=True, counts=False
        )
        caption = self.line_note + self.point_note
        if self.point_note and len(shifts) > 1:
            caption += "When shifts are pooled, one with many short episodes weighs most. "
        if len(views) - 1 < len(shifts):
            caption += f"{len(views) - 1} of the {len(shifts):,} shifts can be chosen."
        return Figure("shifts", "Shifts", "Around a shift", caption, "curves", panels, spec, names)

    def _by_shift(self) -> Figure:
        found = curves.shift_score_curves(self.study.results)
        panels = []
        for (name, task), own in grouped(found, lambda curve: (curve.kind, curve.task)).items():
            title = f"{self.signal} until the next shift"
            definition = "Its mean over the steps from this shift to the next."
            if name != "segment_mean":
                title = self._metric_title(name)
                definition = definitions.of_metric(self.study, self.study.metric(name))
            if (last := max(curve.stops[-1] for curve in own) - 1) > 1:
                panel = self._curve_panel(
                    own, self._panel(title, task, [(0.5, last + 0.5, None)]), -0.5
                )
                panels.append(replace(panel, definition=printable(definition)))
        caption = f"Whether a learner does better as regimes come back. {self.line_note}"
        spec = partial(charts.curves, x_title="Shift", y_title=None, named=False, counts=True)
        title = "From one shift to the next"
        return Figure("by_shift", "Shifts", title, caption, "small curves", panels, spec)

    def _metric_title(self, name: str) -> str:
        metric = self.study.metric(name)
        unit = " (steps)" * (name in ("adaptation_speed", "recovery_time"))
        return printable(f"{metric.title}{unit}{_BETTER[metric.better]}")

    def _intervals(self) -> Figure:
        study, statistic = self.study, self.study.scoring.statistic
        order = list(dict.fromkeys([*study.ranking.scores, *self.families]))
        panels = []
        for name in (
            "lifetime_reward",
            "regret",
            "zero_shot_reward",
            *SIX_METRICS,
            *further_metrics(study),
        ):
            ends = (statistic + end for end in ("", "_low", "_high"))
            estimates = (
                study.metrics.filter(metric=name).select("family", *ends).drop_nulls(statistic)
            )
            rows: list[Row] = []
            for family, *numbers in sorted(estimates.rows(), key=lambda x: order.index(x[0])):
                place = {"family": self.families[family]}
                value, low, high = rounded(np.array(numbers, float))
                interval = "none" if low is None else f"{low} to {high}"
                rows.append(place | {"role": "estimate", "value": value, "interval": interval})
                rows[-1] |= {"low": low, "high": high}
                runs = study.scores.filter(family=family).select("run", name).drop_nulls()
                rows += [
                    place | {"role": "score", "run": printable(run), "value": score}
                    for run, score in zip(runs["run"], rounded(runs[name].to_numpy()), strict=True)
                ]
            definition = printable(definitions.of_metric(study, study.metric(name)))
            panels += [Panel(self._metric_title(name), rows, definition)] * bool(rows)
        caption = (
            f"{wording.statistic_name(study)} over runs (line), its 95% interval "
            f"(bar) and each run (dot). {wording.method(study)}"
        )
        title = "Each metric, with every run"
        return Figure("intervals", "Metrics", title, caption, "intervals", panels, charts.intervals)

    def _frozen(self) -> Iterator[Figure]:
        if self.study.matrix.is_empty() or not len(
            cells := self.study.matrix.drop_nulls("normalized")
        ):
            return
        stages = _spread_out(cells["stage"].unique().sort(), _MAX_STAGES)
        regimes = _spread_out(cells["regime_id"].unique(maintain_order=True), _MAX_PROBED_REGIMES)
        names = {0: "untrained"}
        short = short_labels(cells["regime_id"].unique().to_list(), 16)
        for (stage,), own in cells.partition_by("stage", as_dict=True).items():
            labels = own["trained_on"].unique()
            name = (
                f"{stage}. {short.get(labels[0], '')}" if len(labels) == 1 else f"segment {stage}"
            )
            names.setdefault(stage, name)
        columns = (
            wrapped_labels(regimes, 16) if len(regimes) <= 6 else {x: short[x] for x in regimes}
        )
        means = (
            cells.filter(pl.col("stage").is_in(stages), pl.col("regime_id").is_in(regimes))
            .group_by("family", "task", "stage", "regime_id", maintain_order=True)
            .agg(pl.col("normalized").mean().round(4))
            .sort("stage", maintain_order=True)
        )
        panels = []
        for (family, task), panel in grouped(means.iter_rows(), lambda row: row[:2]).items():
            rows = [
                {"stage": names[stage], "regime": columns[regime], "value": value}
                for _, _, stage, regime, value in panel
            ]
            title = self._panel(family, task, self.bands[task]).title
            panels.append(Panel(title, rows, family=self.families[family]))
        caption = (
            "The policy is frozen after each segment and scored in every regime. 0 is the "
            "untrained score and 1 the best that a family reached. A column that darkens below "
            f"its own segment is being forgotten. {wording.method(self.study, frozen=True)}"
        )
        if len(stages) < cells["stage"].n_unique() or len(regimes) < cells["regime_id"].n_unique():
            caption += " Only some rows and columns are drawn, evenly spaced."
        spec = partial(
            charts.heat_map, regimes=list(columns.values()), with_numbers=len(regimes) <= 6
        )
        title = "The frozen policy"
        yield Figure("frozen_policy", "Frozen policy", title, caption, "heat maps", panels, spec)

    def _small(self, name: str, section: str, title: str, note: str, panels: list[Panel]) -> Figure:
        spec = partial(charts.curves, x_title="Step", y_title=None, named=False, counts=False)
        return Figure(
            name, section, title, f"{note} {self.line_note}", "small curves", panels, spec
        )

    def _traced(self, lifetime: Mapping[str, Sequence[Curve]]) -> Iterator[Figure]:
        for kind, name, title, note in (
            (
                "component",
                "reward_terms",
                "Reward terms",
                "What each term added to a step's reward.",
            ),
            ("info", "info", "Traced values", "Means of the environment's info, where reported."),
        ):
            panels = self._by_step(lifetime.get(kind, []), lambda x: x.name, lambda _: "")
            yield self._small(name, "Traced values", title, note, panels)

    def _learner(self, found: Sequence[Curve]) -> Iterator[Figure]:
        whole = [curve for curve in found if not curve.name]
        panels = self._by_step(whole, lambda curve: curve.kind, definitions.of_measure)
        note = "A run's point is the mean of the updates in its steps."
        yield self._small("learner", "The learner", "Diagnostics", note, panels)
        by_layer = grouped((curve for curve in found if curve.name), lambda curve: curve.kind)
        for measure, name in _file_names("layers", list(by_layer)).items():
            panels = self._by_step(by_layer[measure], lambda curve: curve.name, lambda _: "")
            title = f"{_sentence(measure.replace('_', ' '))}, by layer"
            yield self._small(name, "The learner", title, definitions.of_measure(measure), panels)

    def _strips(self, timelines: Sequence[Timeline]) -> Iterator[Figure]:
        measures = grouped(timelines, lambda each: each.measure)
        for measure, name in _file_names("in_force", list(measures)).items():
            panels = []
            arms = grouped(measures[measure], lambda each: (each.run.family, each.run.task))
            for (family, task), own in arms.items():
                panel = self._panel(family, task, self.bands[task])
                rows = [
                    {"role": "strip", "run": label}
                    | {"step": [x[0] for x in each.spans], "stop": [x[1] for x in each.spans]}
                    | {"category": [printable(x[2]) for x in each.spans]}
                    for each, label in zip(own, run_labels([x.run for x in own]), strict=True)
                ]
                # A row of no run would get a strip's height.
                rows += [band | {"run": rows[0]["run"]} for band in panel.rows]
                panels.append(replace(panel, rows=rows, family=self.families[family]))
            categories = {printable(x[2]) for each in measures[measure] for x in each.spans}
            ordered = sorted(categories, key=lambda text: (text.isdigit() and len(text), text))
            caption = definitions.of_measure(measure)
            if not all(each.is_exact for each in measures[measure]):
                caption += f" Where it changed often, each of {MAX_SPANS} bins shows the commonest."
            title = f"{_sentence(measure)}: which was in force when"
            section = "Curves" if len(self.study.results) == 1 else "The learner"
            spec = partial(charts.strips, categories=ordered)
            yield Figure(name, section, title, caption, "strips", panels, spec)


def _in_view(curve: Curve) -> Row:
    """How far a panel shows a curve's interval. That of a few runs would flatten the lines."""
    room = np.ptp(curve.mean) / 4 or np.inf
    return {
        "floor": float(max(np.nanmin(curve.values), curve.mean.min() - room)),
        "ceiling": float(min(np.nanmax(curve.values), curve.mean.max() + room)),
    }


def _covered(own: Sequence[Curve]) -> dict[int, Row]:
    """The stretches of each line that a later one hides, and its turn among their dashes."""
    near = np.ptp(np.concatenate([curve.mean for curve in own])) / 400
    found = {}
    for same_bins in grouped(range(len(own)), lambda x: own[x].starts.tobytes()).values():
        means = np.array([own[index].mean for index in same_bins])
        for place, index in enumerate(same_bins):
            agrees = np.abs(means - means[place]) <= near
            along = agrees[:, 1:] & agrees[:, :-1]
            if (hidden := along[place + 1 :].any(axis=0)).any():
                ends = np.append(hidden, False) | np.append(False, hidden)
                found[index] = {
                    "covered": rounded(np.where(ends, means[place], np.nan)),
                    "turn": int(along[place + 1 :].sum(axis=0).max()),
                    "turns": int(along.sum(axis=0).max()) - 1,
                }
    return found


def run_labels(runs: Sequence[Run]) -> list[str]:
    """What to call each of a family's runs in one task."""
    seeds = [run.seed for run in runs]
    if None in seeds or len(set(seeds)) < len(seeds):
        return [printable(run.name) for run in runs]
    return [f"seed {seed}" for seed in seeds]


def _file_names(prefix: str, measures: Sequence[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for measure in measures:
        name = f"{prefix}_" + re.sub(r"[^a-z0-9]+", "_", measure.lower())[:60]
        names[measure] = name + f"_{len(names)}" * (name in names.values())
    return names


def _spread_out(values: pl.Series, most: int) -> list[Any]:
    """At most `most` of `values`, evenly spaced, with the first and the last."""
    if len(values) <= most:
        return values.to_list()
    return [values[round(index * (len(values) - 1) / (most - 1))] for index in range(most)]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
