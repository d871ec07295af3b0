"""The reference study's tables and figure, from the runs of the sweeps in examples/study/.

python benchmarks/study.py [--runs runs/study] [--figure docs/study.svg]
"""

import argparse
from pathlib import Path

import altair as alt
import polars as pl

import sealegs
from sealegs.analysis.reporting.wording import interval

TASKS = {"outbound": "Outbound", "inbound": "Inbound", "cartpole": "CartPole"}
FAMILIES = {
    "ppo": "nothing",
    "replay": "nothing",
    "ppo_ewc": "boundaries",
    "ppo_lcm": "nothing",
    "combined": "nothing",
    "reset": "boundaries",
    "frozen": "boundaries",
    "told": "labels",
    "heuristic": "nothing",
    "random": "nothing",
}
"""In the table's order, each with what it is told."""


def regrets(folder):
    return sealegs.aggregate(folder).metrics.filter(metric="regret")


def final(runs, figure):
    parts = []
    for task, title in TASKS.items():
        columns = {"low": "mean_low", "high": "mean_high", "task": pl.lit(title)}
        rows = regrets(runs / task).select("family", "mean", **columns)
        parts.append(rows.with_columns(ppo=rows.filter(family="ppo")["mean"].item()))
    rows = pl.concat(parts).with_columns(told=pl.col("family").replace_strict(FAMILIES))
    print(f"| Family | Told | {' | '.join(TASKS.values())} |\n|---|---|---|---|---|")
    for family, told in FAMILIES.items():
        cells = {x["task"]: cell(x) for x in rows.filter(family=family).iter_rows(named=True)}
        print(f"| `{family}` | {told} | {' | '.join(cells.get(x, '') for x in TASKS.values())} |")
    chart(rows.with_columns(pl.col("mean", "low", "high") / pl.col("ppo"))).save(figure)


def cell(row):
    digits = 0 if row["ppo"] > 1 else 4
    ends = interval(row["low"], row["high"], digits)
    return f"{row['mean']:.{digits}f} {ends}, {row['mean'] / row['ppo']:.2f}x"


def chart(rows):
    colors = alt.Scale(
        domain=["nothing", "boundaries", "labels"], range=["#0072B2", "#999", "#E69F00"]
    )
    base = alt.Chart(width=210).encode(y=alt.Y("family", sort=list(FAMILIES), title=None))
    bars = base.mark_bar().encode(
        x=alt.X("mean", title="Regret over tuned PPO's"),
        color=alt.Color("told", scale=colors, title="Told"),
    )
    intervals = base.mark_rule().encode(x="low", x2="high")
    half = alt.Chart().mark_rule(strokeDash=[4, 3]).encode(x=alt.datum(0.5))
    column = alt.Column("task", sort=list(TASKS.values()), title=None)
    return (
        alt.layer(bars, intervals, half, data=rows)
        .facet(column=column)
        .resolve_scale(x="independent")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/study"))
    parser.add_argument("--figure", default="docs/study.svg")
    arguments = parser.parse_args()
    final(arguments.runs, arguments.figure)


if __name__ == "__main__":
    main()
