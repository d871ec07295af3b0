"""The figures of a study: what each one shows, and what its caption says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import altair as alt
import polars as pl

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.curves import MAX_DRAWN_SHIFTS, update_curves
from sealegs.analysis.reporting import charts, wording
from sealegs.analysis.scoring.metrics import SIX_METRICS
from sealegs.analysis.scoring.worlds import grouped, share_a_schedule, shared_segments
from sealegs.phrases import printable

_MAX_STAGES = 25
_MAX_PROBED_REGIMES = 24
_BAND_NOTE = (
    "Lines are means over runs. Shading is their 95% interval, cut off at the panel's edge."
)
_RETURN_NOTE = "A run's point is the mean return of the episodes that end in its steps. "
_BETTER = {+1: "higher is better", -1: "lower is better"}


@dataclass(frozen=True)
class Figure:
    """A chart, with the name of its files and the section of the report that it goes in."""

    name: str
    section: str
    title: str
    caption: str
    chart: alt.TopLevelMixin


def study_figures(study: Comparison) -> list[Figure]:
    """Every figure that the study has data for."""
    # Altair would check each object against its schema as it is built, which takes seconds.
    with alt.utils.schemapi.debug_mode(False):
        return list(_Figures(study).all())


class _Figures:
    def __init__(self, study: Comparison) -> None:
        self.study = study
        scored = study.families.filter(pl.col("runs") > 0)["family"]
        colors = charts.family_colors(study.families["family"].to_list())
        self.colors = {name: colors[name] for name in map(printable, scored)}
        self.tasks = grouped(study.digests, lambda digest: digest.run.task)
        signal = wording.signal_name(study)
        self.signal = signal if signal.startswith("info.") else _sentence(signal)
        self._point_note = _RETURN_NOTE * (study.signal == "return")

    def all(self) -> Iterator[Figure]:
        yield from self._lifetime()
        yield from self._aligned()
        yield from self._intervals()
        yield from self._frozen()
        yield from self._traced()
        yield from self._learner()

    def _figure(self, name: str, section: str, title: str, caption: str, chart: Any) -> Figure:
        title = wording.marked(title, self.study)
        counts = self.study.families.filter(pl.col("runs") > 0)["runs"].sort()
        runs = f"{counts[0]}" if counts[0] == counts[-1] else f"{counts[0]} to {counts[-1]}"
        subtitle = f"{runs} run{'s' * (counts[-1] > 1)} per family"
        subtitle += f", over {len(self.tasks)} tasks" if len(self.tasks) > 1 else ""
        return Figure(name, section, title, caption, charts.finished(chart, title, subtitle))

    def _panels(self, curves: pl.DataFrame, x_title: str, *, aligned: bool) -> Any:
        panels = []
        for (task,), own in curves.partition_by("task", as_dict=True).items():
            kind = ("signal", self.study.signal)
            series = [each.aligned if aligned else each.curves[kind] for each in self.tasks[task]]
            ends = [float(end) for each in series if each for end in each.edges[[0, -1]]]
            panel = charts.curve_panel(
                own,
                self.colors,
                x_title=x_title,
                y_title=self.signal,
                domain=(min(ends), max(ends)),
                under=charts.shift_line() if aligned else charts.regime_bands(self._bands(task)),
                size=(charts.FULL_WIDTH, 260 if len(self.tasks) == 1 else 190),
            )
            if len(self.tasks) > 1:
                name = printable(task or "(no task)")
                panel = panel.properties(title=alt.Title(name, fontSize=13, fontWeight="normal"))
            panels.append(panel)
        return panels[0] if len(self.tasks) == 1 else alt.vconcat(*panels)

    def _bands(self, task: str | None) -> pl.DataFrame:
        """The segments that a task's runs share: unlabelled if only their steps agree.

        Neighbours with no shift between them are one band.
        """
        digests = self.tasks[task]
        parts = shared_segments(digests)
        named = share_a_schedule(digests)
        rows = []
        for _, group in groupby(parts, lambda part: part.segment.origin):
            own = list(group)
            label = ", ".join(dict.fromkeys(part.segment.label for part in own))
            rows.append((own[0].step, own[-1].step + own[-1].steps, label if named else None))
        rows = rows if len(parts) - 1 <= MAX_DRAWN_SHIFTS else []
        return pl.DataFrame(rows, {"start": float, "stop": float, "label": str}, orient="row")

    def _lifetime(self) -> Iterator[Figure]:
        curves = self.study.curves.filter(pl.col("kind") == "signal")
        if len(curves):
            chart = self._panels(curves, "Step", aligned=False)
            segments = max(len(shared_segments(own)) for own in self.tasks.values())
            caption = self._point_note + _BAND_NOTE
            if segments - 1 > MAX_DRAWN_SHIFTS:
                caption += f" There are {segments:,} segments, so each point covers whole ones."
            elif segments > 1:
                caption += " Bands mark the regimes."
            yield self._figure("lifetime", "Curves", "Over the lifetime", caption, chart)

    def _aligned(self) -> Iterator[Figure]:
        if len(curves := self.study.aligned_curves):
            chart = self._panels(curves, "Steps since the shift", aligned=True)
            caption = f"Each run's shifts are pooled. {self._point_note}{_BAND_NOTE}"
            yield self._figure("shifts", "Curves", "Around a shift", caption, chart)

    def _intervals(self) -> Iterator[Figure]:
        study, statistic = self.study, self.study.scoring.statistic
        parts = []
        for name in ("lifetime_reward", "regret", "zero_shot_reward", *SIX_METRICS):
            metric = study.metric(name)
            unit = " (steps)" if name in ("adaptation_speed", "recovery_time") else ""
            panel = pl.lit(f"{metric.title}{unit}, {_BETTER[metric.better]}").alias("panel")
            estimates = _estimates(study.metrics, name, statistic)
            runs = study.scores.select("family", run_score=name).drop_nulls()
            parts += [estimates.with_columns(panel), runs.with_columns(panel)]
        if len(rows := pl.concat(parts, how="diagonal")):
            caption = (
                f"{wording.statistic_name(study)} over runs (line), its 95% interval "
                f"(bar) and each run (dot). {wording.method(study)}"
            )
            title = f"Metrics under the {study.scoring.protocol} protocol"
            chart = charts.interval_grid(rows, self.colors, columns=3)
            yield self._figure("intervals", "Metrics", title, caption, chart)

    def _frozen(self) -> Iterator[Figure]:
        if self.study.matrix.is_empty():
            return
        cells = self.study.matrix.drop_nulls("normalized")
        if cells.is_empty():
            return
        stages = _spread_out(cells["stage"].unique().sort(), _MAX_STAGES)
        regimes = _spread_out(cells["regime_id"].unique(maintain_order=True), _MAX_PROBED_REGIMES)
        trained_on = pl.col("trained_on").cast(pl.String)
        row = (
            pl.when(pl.col("stage") == 0)
            .then(pl.lit("untrained"))
            .when(trained_on.n_unique().over("stage") == 1)
            .then(pl.format("{}. {}", "stage", trained_on))
            .otherwise(pl.format("segment {}", "stage"))
        )
        means = (
            cells.filter(pl.col("stage").is_in(stages), pl.col("regime_id").is_in(regimes))
            .with_columns(row=row, panel=self._panel_name(pl.col("family")))
            .group_by("panel", "stage", "row", "regime_id", maintain_order=True)
            .agg(value=pl.col("normalized").mean())
            .sort("stage", maintain_order=True)
        )
        roomy = len(regimes) <= 10
        chart = charts.heat_maps(
            means, cell_size=(46, 24) if roomy else (13, 13), with_numbers=roomy
        )
        caption = (
            "The policy is frozen after each segment and scored in every regime. 0 is the "
            "untrained score and 1 the best that a family reached. A column that darkens below "
            f"its own segment is being forgotten. {wording.method(self.study, frozen=True)}"
        )
        if len(stages) < cells["stage"].n_unique() or len(regimes) < cells["regime_id"].n_unique():
            caption += " Only some rows and columns are drawn, evenly spaced."
        yield self._figure("frozen_policy", "Frozen policy", "The frozen policy", caption, chart)

    def _traced(self) -> Iterator[Figure]:
        kinds = {"component": ("reward_terms", "Reward terms"), "info": ("info", "Traced values")}
        for kind, (name, title) in kinds.items():
            if len(curves := self.study.curves.filter(pl.col("kind") == kind)):
                caption = f"The mean of each, over the steps that report it. {_BAND_NOTE}"
                chart = self._grid(curves, pl.col("name"), columns=3)
                yield self._figure(name, "Reward terms and traced values", title, caption, chart)

    def _learner(self) -> Iterator[Figure]:
        curves = update_curves(self.study.digests)
        if len(whole := curves.filter(pl.col("name") == "")):
            chart = self._grid(whole, pl.col("kind"), columns=3)
            yield self._figure("learner", "The learner", "Learner diagnostics", _BAND_NOTE, chart)
        names: set[str] = set()
        by_layer = curves.filter(pl.col("name") != "").partition_by("kind", as_dict=True)
        for (measure,), own in by_layer.items():
            name = "layers_" + re.sub(r"[^a-z0-9]+", "_", measure.lower())[:60]
            name += f"_{len(names)}" * (name in names)
            names.add(name)
            columns = 4 if own["name"].n_unique() % 4 == 0 else 3
            title = f"{_sentence(measure.replace('_', ' '))}, by layer"
            chart = self._grid(own, pl.col("name"), columns)
            yield self._figure(name, "The learner", title, _BAND_NOTE, chart)

    def _grid(self, curves: pl.DataFrame, name: pl.Expr, columns: int) -> Any:
        shifts = []
        if len(self.tasks) == 1:
            shifts = self._bands(next(iter(self.tasks)))["start"].to_list()[1:]
        panels = curves.with_columns(panel=self._panel_name(name))
        return charts.curve_grid(panels, self.colors, shifts, columns)

    def _panel_name(self, name: pl.Expr) -> pl.Expr:
        if len(self.tasks) == 1:
            return name
        return pl.format("{} ({})", name, pl.col("task").fill_null("no task"))


def _estimates(metrics: pl.DataFrame, name: str, statistic: str) -> pl.DataFrame:
    return (
        metrics.filter(pl.col("metric") == name)
        .select("family", value=statistic, low=f"{statistic}_low", high=f"{statistic}_high")
        .drop_nulls("value")
    )


def _spread_out(values: pl.Series, most: int) -> list[Any]:
    """At most `most` of `values`, evenly spaced, with the first and the last."""
    if len(values) <= most:
        return values.to_list()
    return [values[round(index * (len(values) - 1) / (most - 1))] for index in range(most)]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
