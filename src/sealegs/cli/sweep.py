"""`sealegs run --matrix`: a sweep."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from sealegs.cli.run_table import print_regimes
from sealegs.cli.scoring import print_summary
from sealegs.cli.sweep_progress import SweepProgress
from sealegs.cli.terminal import notice, out
from sealegs.config.schemas.sweep import spelt
from sealegs.phrases import printable
from sealegs.sweeps.footprint import estimate_bytes
from sealegs.sweeps.plan import Cell, Plan, plan_sweep
from sealegs.sweeps.result import SweepFailed, SweepResult
from sealegs.sweeps.sweep_run import run_sweep


def run_matrix(
    file: Path,
    assignments: Sequence[str],
    seed: int | None,
    *,
    cells: Sequence[str],
    dry_run: bool,
    **options: Any,
) -> None:
    plan = plan_sweep(file, assignments, seed, default_name=file.stem)
    if dry_run:
        _preview(plan, plan.select(cells) if cells else plan.cells)
        return
    try:
        result = run_sweep(plan, cells=cells or None, watcher=SweepProgress(), **options)
    except SweepFailed as failure:
        _print_result(failure.result)
        raise
    _print_result(result)


def _preview(plan: Plan, cells: Sequence[Cell]) -> None:
    """A line for each cell, its position first, and then what they all add up to."""
    sizes = list(map(estimate_bytes, plan.variants))
    names = [printable(cell.name) for cell in cells]
    digits, width = len(str(cells[-1].index)), max(map(len, names))
    lines = [
        f"{cell.index:>{digits}}  {name:<{width}}  {cell.total_steps:,} steps  "
        f"{decimal(sizes[cell.variant])}"
        for cell, name in zip(cells, names, strict=True)
    ]
    out.out("\n".join(lines))
    assert plan.directory is not None
    place = plan.directory.absolute()
    free = shutil.disk_usage(next(x for x in (place, *place.parents) if x.exists())).free
    size = sum(sizes[cell.variant] for cell in cells)
    notice(
        f"Nothing was built or run. {len(cells):,} cells would take "
        f"{sum(cell.total_steps for cell in cells):,} steps, and about {decimal(size)} of disk in "
        f"{plan.directory}, where {decimal(free)} is free."
    )
    if search := plan.sweep.search:
        tuned = {
            cell.variant: cell
            for cell in cells
            if plan.documents[cell.variant].origin in search.ranges
        }
        runs = search.trials * len(search.seeds)
        steps = {number: search.steps or cell.total_steps for number, cell in tuned.items()}
        extra = runs * sum(sizes[n] * steps[n] // cell.total_steps for n, cell in tuned.items())
        notice(
            f"Before them, {search.trials:,} trials of each tuned family would take "
            f"{runs * len(tuned):,} runs, {runs * sum(steps.values()):,} steps and about "
            f"{decimal(extra)}."
        )
        size += extra
    if size > free:
        advice = "that does not fit. Set trace.compress to true, or trace.level to windows"
        notice(advice, kind="warning", style="yellow")


def _print_search(search: Mapping[str, Any]) -> None:
    for family, own in search["families"].items():
        failed = f", of which {own['failed_trials']} failed" * bool(own["failed_trials"])
        lines = [
            f"{family}: trial {own['best_trial']} is the best of {search['trials']}{failed}, with "
            f"{search['objective']} {own['value']:.6g}",
            *(
                f"  {x['path']}: {spelt(x['value'])} ({'at the edge: ' * x['at_edge']}{x['range']})"
                for x in own["settings"]
            ),
        ]
        out.out("\n".join(map(printable, lines)))


def _print_result(result: SweepResult) -> None:
    if result.search is not None:
        _print_search(result.search)
    if result.report is not None:
        print_summary(result.study)
        out.print(f"Report: {result.report}", soft_wrap=True)
    elif len(result.outcomes) == 1:
        for name, run in result.runs.items():
            print_regimes(name, run.summary)
            out.print(f"Trace: {run.paths and run.paths.trace}", soft_wrap=True)
