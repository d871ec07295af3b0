"""The kinds of chart that figures are made of, in one style.

Data goes in as JSON text: Altair then has no rows to walk or to limit, and a user's labels are
only ever values, never field names or expressions.
"""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from sealegs.phrases import printable

FULL_WIDTH = 760

# Okabe and Ito's colours, which stay apart for colour-blind readers, and then Paul Tol's.
_PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"),
    *("#882255", "#999933", "#332288", "#44AA99", "#999999"),
)
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_INK, _FAINT = "#222222", "#666666"
_FITTED = {"zero": False, "nice": False, "padding": 9}
_NUMBERS = "format(datum.value, abs(datum.value) >= 1000 ? '~s' : '~g')"


def family_colors(families: Sequence[str]) -> dict[str, str]:
    """A colour of its own for each family."""

    def color(index: int) -> str:
        if index < len(_PALETTE):
            return _PALETTE[index]
        channels = colorsys.hls_to_rgb(index * 0.381966 % 1, 0.35 + 0.1 * (index % 3), 0.65)
        return "#" + bytes(round(255 * channel) for channel in channels).hex()

    return {printable(family): color(index) for index, family in enumerate(families)}


def finished(chart: Any, title: str, subtitle: str) -> alt.TopLevelMixin:
    """`chart` under its title, in the style that all figures share."""
    heading = alt.Title(printable(title), subtitle=printable(subtitle), anchor="start", offset=10)
    styled: alt.TopLevelMixin = chart.properties(title=heading).configure(
        font=_FONT,
        background="white",
        view={"stroke": None},
        title={"fontSize": 15, "color": _INK, "subtitleColor": _FAINT, "subtitleFontSize": 12},
        axis={
            "labelFontSize": 12,
            "labelColor": _INK,
            "labelLimit": 220,
            "titleFontSize": 13,
            "titleFontWeight": "normal",
            "titleColor": _INK,
            "domainColor": _FAINT,
            "tickColor": _FAINT,
            "gridColor": "black",
            "gridOpacity": 0.07,
        },
        header={"labelFontSize": 13, "labelColor": _INK, "labelPadding": 6, "labelLimit": 260},
        legend={"orient": "bottom", "labelFontSize": 13, "labelLimit": 260, "columnPadding": 18},
    )
    return styled


def curve_panel(
    curves: pl.DataFrame,
    colors: Mapping[str, str],
    *,
    x_title: str,
    y_title: str,
    domain: tuple[float, float],
    under: Sequence[alt.Chart] = (),
    size: tuple[int, int] = (FULL_WIDTH, 260),
) -> Any:
    """Each family's line over its interval, in front of the layers `under`."""
    layers = _curve_layers(colors, x_title, y_title, domain, ticks=size[0] // 80)
    data = _data(curves.select("family", "step", "mean", *_band_in_view()))
    front = [layer.properties(data=data) for layer in layers]
    return alt.layer(*under, *front).properties(width=size[0], height=size[1])


def curve_grid(
    curves: pl.DataFrame, colors: Mapping[str, str], shifts: Sequence[float], columns: int
) -> Any:
    """A small panel for each value of the column `panel`, with a faint line at each shift."""
    panels = curves["panel"].unique(maintain_order=True)
    columns = min(columns, len(panels))
    marks = panels.to_frame().join(pl.DataFrame({"shift": shifts}, {"shift": float}), how="cross")
    band = (end.over("panel") for end in _band_in_view())
    rows = pl.concat(
        [curves.select("panel", "family", "step", "mean", *band), marks], how="diagonal"
    )
    rules = (
        alt.Chart().mark_rule(color="black", opacity=0.18, strokeDash=[2, 3]).encode(x="shift:Q")
    )
    layers = [
        layer.transform_filter("isValid(datum.family)")
        for layer in _curve_layers(
            _present(colors, curves), "Step", None, None, ticks=4, thickness=1.4
        )
    ]
    return (
        alt.layer(rules, *layers, data=_data(_ordered(rows, "panel")))
        .properties(width=(FULL_WIDTH + 65) // max(columns, 2) - 65, height=130)
        .facet(_facet("panel"), columns=columns, spacing=18, align="all")
        .resolve_scale(y="independent")
    )


def regime_bands(segments: pl.DataFrame) -> list[alt.Chart]:
    """Shading behind every other segment, and above each its label, where that is not null."""
    base = alt.Chart(_data(segments.with_row_index("index")))
    shade = base.transform_filter("datum.index % 2").mark_rect(color="black", opacity=0.055)
    names = base.transform_filter("isValid(datum.label)").mark_text(
        baseline="bottom",
        dy=-4,
        fontSize=12,
        color=_FAINT,
        limit=alt.ExprRef("scale('x', datum.stop) - scale('x', datum.start) - 4"),
    )
    return [
        shade.encode(x="start:Q", x2="stop:Q"),
        names.transform_calculate(middle="(datum.start + datum.stop) / 2").encode(
            x="middle:Q", y=alt.value(0), text="label:N"
        ),
    ]


def shift_line() -> list[alt.Chart]:
    """A dashed line at step zero."""
    origin = alt.Chart(_data(pl.DataFrame({"step": [0]})))
    return [origin.mark_rule(color=_FAINT, strokeDash=[4, 3]).encode(x="step:Q")]


def interval_grid(rows: pl.DataFrame, colors: Mapping[str, str], columns: int) -> Any:
    """Per `panel` and family: `value` with `low` to `high`, and a dot for each `run_score`."""
    colors = _present(colors, rows)
    base = alt.Chart().encode(
        y=alt.Y("family:N", scale={"domain": list(colors)}, title=None).axis(
            ticks=False, domain=False
        ),
        color=_color(colors).legend(None),
    )

    def x(field: str) -> alt.X:
        axis = {"tickCount": 4, "labelExpr": _NUMBERS, "labelFlush": False}
        return alt.X(f"{field}:Q", title=None, scale=_FITTED, axis=axis)

    layers = [
        base.mark_bar(height=13, opacity=0.35).encode(x=x("low"), x2="high:Q"),
        base.mark_circle(size=13, opacity=0.75).encode(x=x("run_score")),
        base.mark_tick(thickness=2.5, size=17, opacity=1).encode(x=x("value")),
    ]
    return (
        alt.layer(*layers, data=_data(_ordered(rows, "panel")))
        .properties(width=FULL_WIDTH // columns - 40, height=24 * len(colors))
        .facet(_facet("panel"), columns=columns, spacing={"row": 22, "column": 28})
        .resolve_scale(x="independent")
    )


def heat_maps(cells: pl.DataFrame, *, cell_size: tuple[int, int], with_numbers: bool) -> Any:
    """A matrix per `panel`, of `value` by `row` and `regime_id`."""
    rows, regimes = (
        [printable(label) for label in cells[name].unique(maintain_order=True)]
        for name in ("row", "regime_id")
    )
    width, height = cell_size[0] * len(regimes), cell_size[1] * len(rows)
    axis: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 5}
    fits = max(map(len, regimes)) * 6.5 <= cell_size[0]
    angle = 0 if fits else -40 if with_numbers else -90
    base = alt.Chart().encode(
        x=alt.X("regime_id:N", scale={"domain": regimes}, title="Scored in").axis(
            labelAngle=angle, **axis
        ),
        y=alt.Y("row:N", scale={"domain": rows}, title="After training in").axis(**axis),
    )
    fill = alt.Color("value:Q", title="Normalised score").scale(
        scheme="viridis", domain=[0, 1], clamp=True
    )
    legend: dict[str, Any] = {
        "orient": "right",
        "titleOrient": "right",
        "titleFontWeight": "normal",
    }
    layers = [
        base.mark_rect(stroke="white").encode(color=fill.legend(gradientLength=120, **legend))
    ]
    if with_numbers:
        ink = alt.when("datum.value > 0.55").then(alt.value("black")).otherwise(alt.value("white"))
        numbers = base.mark_text(fontSize=11).encode(
            text=alt.Text("value:Q", format=".2f"), fill=ink
        )
        layers.append(numbers)
    return (
        alt.layer(*layers, data=_data(_ordered(cells, "panel")))
        .properties(width=width, height=height)
        .facet(_facet("panel"), columns=max(1, (FULL_WIDTH - 60) // (width + 20)))
    )


def _band_in_view() -> list[pl.Expr]:
    """`low` and `high`, kept near the lines, which the interval of two runs would flatten."""
    lowest, highest = pl.col("mean").min(), pl.col("mean").max()
    room = pl.when(highest > lowest).then((highest - lowest) / 4).otherwise(float("inf"))
    return [pl.col(end).clip(lowest - room, highest + room) for end in ("low", "high")]


def _curve_layers(
    colors: Mapping[str, str],
    x_title: str,
    y_title: str | None,
    domain: tuple[float, float] | None,
    ticks: int,
    thickness: float = 1.8,
) -> list[alt.Chart]:
    scale = {"nice": False, **({"domain": list(domain)} if domain else {})}
    x_axis = {"tickCount": ticks, "labelExpr": _NUMBERS, "grid": False, "labelFlush": False}
    legend: dict[str, Any] = {
        "symbolType": "stroke",
        "symbolStrokeWidth": 3,
        "symbolOpacity": 1,
        "symbolSize": 250,
        "title": None,
        "columns": max(1, FULL_WIDTH // (50 + 7 * min(37, max(map(len, colors))))),
    }
    base = alt.Chart().encode(
        x=alt.X("step:Q", title=x_title, scale=scale, axis=x_axis),
        color=_color(colors).legend(**legend),
    )

    def y(field: str) -> alt.Y:
        axis = {"tickCount": 5, "labelExpr": _NUMBERS}
        title = y_title and printable(y_title)
        return alt.Y(f"{field}:Q", title=title, scale=_FITTED, axis=axis)

    return [
        base.mark_area(opacity=0.18).encode(y=y("low"), y2="high:Q"),
        base.mark_line(strokeWidth=thickness, strokeJoin="round").encode(y=y("mean")),
    ]


def _present(colors: Mapping[str, str], rows: pl.DataFrame) -> dict[str, str]:
    families = set(map(printable, rows["family"].unique()))
    return {family: color for family, color in colors.items() if family in families}


def _color(colors: Mapping[str, str]) -> alt.Color:
    return alt.Color("family:N", scale={"domain": list(colors), "range": list(colors.values())})


def _ordered(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Number the values of `column` as they first appear, for `_facet` to sort by."""
    return rows.with_row_index("order").with_columns(pl.col("order").min().over(column))


def _facet(column: str) -> alt.Facet:
    return alt.Facet(f"{column}:N", sort={"field": "order", "op": "min"}, title=None)


def _data(rows: pl.DataFrame) -> alt.InlineData:
    texts = [column for column in rows if column.dtype == pl.String]
    rows = rows.with_columns(
        column.replace({text: printable(text) for text in column.drop_nulls().unique()})
        for column in texts
    )
    rounded = rows.with_columns(pl.col(pl.Float64).round_sig_figs(7))
    return alt.InlineData(values=rounded.write_json(), format={"type": "json"})
