"""A study, or one run, as text in each output format."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal, get_args

import polars as pl
from rich.console import Console, RenderableType

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.frames import summarize
from sealegs.analysis.reporting import markup, wording
from sealegs.analysis.reporting.finding import finding
from sealegs.analysis.reporting.run_tables import run_tables
from sealegs.analysis.reporting.setup_tables import search_tables
from sealegs.analysis.reporting.tables import Table, chosen_table, study_tables
from sealegs.analysis.scoring.metrics import FROZEN_METRICS, METRICS, all_metrics
from sealegs.errors import SettingError, suggest

Format = Literal["table", "json", "csv", "markdown", "latex"]

_SCORES_HEADER = (
    rb"run,family,task,seed,(world,)?status,steps,"
    rb'(%b|info\.[^,]*,|"info\.([^"]|"")*",)+shifts,never_adapted,never_recovered,'
    rb"grants,labels_only,protocol,signal,reference,from_step(,lifetime_reward_is)?\n"
)
_TEXT_WIDTH = 120
_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"


def all_tables(study: Comparison, columns: Sequence[str] | None = None) -> list[Table]:
    """Every table of results and of tuning, or else one table of the chosen `columns`."""
    if columns is not None:
        return [chosen_table(study, columns)]
    return [*study_tables(study), *search_tables(study)]


def render(study: Comparison, format: Format, columns: Sequence[str] | None = None) -> str:
    """The comparison of a study's families."""
    if columns is not None and format in ("json", "csv"):
        raise SettingError(
            ("columns",), f"is for table, markdown and latex. {format} has them all."
        )
    if format == "json":
        return _json(_study_document(study))
    if format == "csv":
        return csv(_all_estimates(study))
    return _tables(all_tables(study, columns), study, format)


def render_run(study: Comparison, format: Format) -> str:
    """The metrics of a study's only run."""
    (result,) = study.results
    if format == "json":
        run = result.digest.run
        resolution = {name: metric.resolution(study.digests) for name, metric in METRICS.items()}
        own: dict[str, Any] = {"run": run.name, "status": run.status, "grants": run.grants}
        own |= {"labels_only": run.labels_only, "resolution": resolution}
        return _json(_method(study) | own | result.to_dict() | {"cautions": study.cautions})
    if format == "csv":
        parts = {"run": study.scores, "regime": study.regimes, "shift": study.shifts}
        rows = [part.select(pl.lit(scope).alias("scope"), "*") for scope, part in parts.items()]
        return csv(_with_context(pl.concat(rows, how="diagonal_relaxed"), study))
    return _tables(run_tables(study), study, format)


def scores_csv(study: Comparison) -> str:
    """A row per run."""
    return csv(_with_context(study.scores, study))


def is_scores_csv(content: bytes) -> bool:
    """Whether a file's header is one that `scores_csv` writes, with no column of anyone else's."""
    metrics = "|".join(f"{x}," for x in all_metrics()).encode()
    return re.match(_SCORES_HEADER % metrics, content) is not None


def csv(frame: pl.DataFrame) -> str:
    """CSV in which no text can be taken for a formula: such text starts with an apostrophe."""
    text = pl.col(pl.String)
    guarded = pl.when(text.str.contains(_FORMULA_START)).then("'" + text).otherwise(text)
    return frame.with_columns(guarded.name.keep()).write_csv()


def plain_text(content: RenderableType, width: int) -> str:
    """What a terminal of this width would show, without its colours."""
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(content)
    return text.getvalue()


def _tables(tables: Sequence[Table], study: Comparison, format: str) -> str:
    if format == "markdown":
        return markup.markdown(tables, study.cautions, finding(study))
    if format == "latex":
        return markup.latex(tables, study.cautions, finding(study))
    if format != "table":
        problem = f"{format!r} is not known. {suggest(format, get_args(Format))}"
        raise SettingError(("format",), problem)
    content = markup.terminal(tables, study.cautions, _TEXT_WIDTH, finding(study))
    return plain_text(content, _TEXT_WIDTH)


def _method(study: Comparison) -> dict[str, Any]:
    return {
        "protocol": study.scoring.protocol,
        "signal": study.signal,
        "lifetime_reward_is": wording.lifetime_name(study),
        "frozen_signal": study.frozen_signal,
        "reference": wording.reference_name(study),
        "options": asdict(study.scoring),
    }


def _study_document(study: Comparison) -> dict[str, Any]:
    by_regime = summarize(
        study.regimes, [METRICS["per_configuration_reward"]], study.scoring, "regime_id"
    )
    families = []
    for family in study.families.iter_rows(named=True):
        own = pl.col("family") == family["family"]
        metrics = study.metrics.filter(own).drop("family").to_dicts()
        family["metrics"] = {row.pop("metric"): row for row in metrics}
        family["regimes"] = by_regime.filter(own).select("regime_id", "^(mean|iqm).*$").to_dicts()
        if not study.transfer.is_empty():
            family["frozen_policy"] = study.transfer.filter(own).drop("family").to_dicts()
        families.append(family)
    runs = [
        totals | result.to_dict()
        for totals, result in zip(study.scores.to_dicts(), study.results, strict=True)
    ]
    return _method(study) | {
        "finding": " ".join(finding(study)),
        "cautions": study.cautions,
        "searches": [search.model_dump() for search in study.searches],
        "families": families,
        "runs": runs,
    }


def _all_estimates(study: Comparison) -> pl.DataFrame:
    """The metrics, the frozen policy's figures by cycle, and the figures by regime."""
    estimates = study.metrics
    if not study.transfer.is_empty():
        frozen = study.transfer.with_columns(
            metric="frozen_" + pl.col("metric"),
            title=pl.col("metric").replace({x.name: x.title for x in FROZEN_METRICS.values()}),
        )
        estimates = pl.concat([estimates, frozen], how="diagonal_relaxed")
    for name, estimated in study.regime_metrics.items():
        metric = study.metric(name)
        rows = estimated.with_columns(
            metric=pl.lit(f"regime_{metric.name}"),
            title=pl.lit(metric.title),
            resolution=pl.lit(metric.resolution(study.digests), pl.Int64),
        )
        estimates = pl.concat([estimates, rows], how="diagonal_relaxed")
    estimates = estimates.with_columns(
        baseline=pl.lit(study.scoring.baseline), difference_of=pl.lit(study.scoring.statistic)
    ).join(
        study.families.drop("runs", "grants", "labels_only"),
        on="family",
        how="full",
        coalesce=True,
        maintain_order="left_right",
    )
    is_frozen = pl.col("metric").str.starts_with("frozen_")
    frozen_signal = pl.lit(wording.signal_name(study, frozen=True))
    return _with_context(estimates, study).with_columns(
        signal=pl.when(is_frozen).then(frozen_signal).otherwise("signal")
    )


def _with_context(frame: pl.DataFrame, study: Comparison) -> pl.DataFrame:
    """CSV has no caption, so each row says how it was scored."""
    families = study.families.select("family", "grants", "labels_only")
    return frame.join(families, on="family", how="left", maintain_order="left").with_columns(
        protocol=pl.lit(study.scoring.protocol),
        signal=pl.lit(wording.signal_name(study)),
        reference=pl.lit(wording.reference_name(study)),
        from_step=study.scoring.from_step,
        lifetime_reward_is=pl.lit(wording.lifetime_name(study)),
    )


def _json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2) + "\n"
