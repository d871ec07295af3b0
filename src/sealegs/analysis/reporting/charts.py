"""The Vega-Lite specification of each kind of panel, for the page, for paper and for notebooks.

A panel's rows each have a `role`, which picks the layers that draw them. A user's labels are only
ever values, never field names or expressions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Spec = dict[str, Any]

_SHAPES = (
    "M-1,0A1,1,0,0,0,1,0A1,1,0,0,0,-1,0Z",
    "M-.9,-.9H.9V.9H-.9Z",
    "M0,-1.2L1.2,.9H-1.2Z",
    "M0,-1.3L1.3,0L0,1.3L-1.3,0Z",
    "M0,1.2L1.2,-.9H-1.2Z",
    "M-.4,-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z",
    "M1.2,0L-.9,1.2V-1.2Z",
    "M0,-1.4L.4,-.5L1.3,-.4L.6,.2L.8,1.2L0,.7L-.8,1.2L-.6,.2L-1.3,-.4L-.4,-.5Z",
    "M-1.2,0L.9,1.2V-1.2Z",
    "M-1.1,-1.1H1.1L-1.1,1.1H1.1Z",
    "M-1.3,-.5H1.3V.5H-1.3Z",
    "M-.5,-1.3H.5V1.3H-.5Z",
)

_FITTED = {"zero": False, "nice": False, "padding": 7}
_NUMBERS = "format(datum.value, abs(datum.value) >= 1000 ? '~s' : '~g')"
_LINES = "split(datum.label, '\\n')"


def shape(index: int) -> str:
    """A family's marker, which tells it apart where colours are alike or lines coincide."""
    return _SHAPES[index % len(_SHAPES)]


@dataclass(frozen=True)
class Style:
    """How large the text is, and how each family is drawn."""

    font_size: float
    ink: str
    families: Mapping[str, tuple[str, str]]
    """The colour and the marker, by a label in which a newline breaks the line."""
    legend_columns: int = 1
    of_page: bool = False
    """The page has a legend of its own, and can draw single runs."""

    def config(self) -> Spec:
        size, ink = self.font_size, self.ink
        label = {"labelFontSize": size, "labelColor": ink, "labelLimit": 0}
        title = {"titleFontSize": size, "titleFontWeight": "normal", "titleColor": ink}
        lines = {"domainColor": ink, "tickColor": ink, "domainOpacity": 0.5, "tickOpacity": 0.5}
        grid = {"gridColor": ink, "gridOpacity": 0.09, "tickSize": size / 3}
        return {
            "font": "Helvetica, Arial, Liberation Sans, sans-serif",
            "aria": False,
            "view": {"stroke": None},
            "title": {"fontSize": size * 1.1, "subtitleFontSize": size, "anchor": "start"},
            "axis": label | title | lines | grid,
            "header": label | {"labelPadding": size / 3},
            "legend": label | title | {"orient": "bottom", "offset": size / 2, "rowPadding": 1},
        }

    def by_family(self, channel: str, *, legend: bool = False) -> Spec:
        values = [look[channel == "shape"] for look in self.families.values()]
        key: Spec = {"title": None, "columns": self.legend_columns, "labelExpr": _LINES}
        key |= {"symbolSize": self.font_size**2 * 0.6, "columnPadding": self.font_size}
        key |= {"symbolOpacity": 1}
        return {
            "field": "family",
            "type": "nominal",
            "scale": {"domain": list(self.families), "range": values},
            "legend": key if legend and not self.of_page else None,
        }

    def row_height(self) -> float:
        """Room for any family's label."""
        return self.font_size * (0.6 + 1.25 * max(x.count("\n") + 1 for x in self.families))


def curves(style: Style, x_title: str, y_title: str | None, *, named: bool, counts: bool) -> Spec:
    """Each family's `line` over its interval, and any single `run`, before the regimes' `band`s.

    A line has a marker on every `every`th point, each family's at other points than the others'.
    Where later lines cover it, it is drawn again over them, in dashes.
    """
    size = style.font_size
    y_axis: Spec = {"tickCount": 5 if named else 4, "labelExpr": _NUMBERS, "domain": False}
    y_axis |= {"ticks": False, "minExtent": size * 2.8}

    def y(field: str) -> Spec:
        return _number(field, title=y_title, scale=_FITTED, axis=y_axis)

    arrays = ["index", "step", "mean", "low", "high"]
    points = [
        _role("line"),
        {"calculate": "sequence(length(datum.step))", "as": "index"},
        {"flatten": arrays},
    ]
    in_view = [
        {"filter": "isValid(datum.low)"},
        {"calculate": "max(datum.low, datum.floor)", "as": "bottom"},
        {"calculate": "min(datum.high, datum.ceiling)", "as": "top"},
    ]
    marked = {"filter": "datum.index % datum.every == floor(datum.phase * datum.every)"}
    color = {"color": style.by_family("color", legend=True)}
    line = {"type": "line", "strokeJoin": "round", "clip": True}
    line |= {"strokeWidth": size / (6.5 if named else 8.5)}
    dashes = {
        "strokeDash": {"expr": f"[{size / 2}, {size / 2} * datum.turns]"},
        "strokeDashOffset": {"expr": f"{size / 2} * datum.turn"},
    }
    # Where every point has a marker, the families stand side by side.
    dodge = {"expr": f"datum.every == 1 ? (datum.phase - 0.5) * {size} : 0"}
    marker = {
        "type": "point",
        "filled": True,
        "opacity": 1,
        "size": size**2 / (3.2 if named else 4.5),
    }
    layers = [
        *_bands(style, named=named),
        {
            "transform": [*points, *in_view],
            "mark": {"type": "area", "opacity": 0.12, "clip": True},
            "encoding": color | {"y": y("bottom"), "y2": {"field": "top"}},
        },
        {
            "transform": points,
            "mark": line,
            "encoding": color | {"y": y("mean")},
        },
        {
            "transform": [{"filter": "datum.covered"}, {"flatten": ["step", "covered"]}],
            "mark": line | dashes,
            "encoding": color | {"y": y("covered")},
        },
        {
            "transform": [*points, marked, {"filter": "inrange(datum.step, datum.domain)"}],
            "mark": marker | {"xOffset": dodge},
            "encoding": color | {"y": y("mean"), "shape": style.by_family("shape", legend=True)},
        },
    ]
    if style.of_page:
        of_runs = [_role("run"), {"flatten": ["step", "mean"]}, {"filter": "isValid(datum.mean)"}]
        layers.insert(
            -3,
            {
                "transform": of_runs,
                "mark": line | {"strokeWidth": 1, "strokeCap": "round", "opacity": 0.55},
                "encoding": color | {"y": y("mean"), "detail": {"field": "run"}},
            },
        )
    return {"encoding": {"x": _steps(style, x_title, counts=counts)}, "layer": layers}


def strips(style: Style, categories: Sequence[str]) -> Spec:
    """A `strip` for each run, of the categories in force, under the regimes' `band`s."""
    spans = [_role("strip"), {"flatten": ["step", "stop", "category"]}]
    y = {"y": _rows("run", padding=0.18)}
    scale = {"domain": list(categories), "scheme": "set2" if len(categories) <= 8 else "tableau20"}
    legend = {"title": None, "symbolType": "square", "symbolSize": style.font_size**2}
    legend |= {"columns": max(1, 42 // (4 + max(map(len, categories)))), "labelLimit": 180}
    tooltip = _tooltip(Run="run", **{"In force": "category", "From step": "step", "To": "stop"})
    color = {"field": "category", "type": "nominal", "scale": scale, "legend": legend}
    layers = [
        *_bands(style, named=True),
        {
            "transform": spans,
            "mark": {"type": "rect", "clip": True},
            "encoding": y | {"x2": {"field": "stop"}, "color": color, "tooltip": tooltip},
        },
    ]
    return {
        "encoding": {"x": _steps(style, "Step")},
        "layer": layers,
        "height": {"step": style.font_size * 1.5},
    }


def intervals(style: Style) -> Spec:
    """For each family its `estimate` with the interval, and a dot for the `score` of each run."""
    size = style.font_size

    def layer(role: str, mark: Spec, field: str, **more: Any) -> Spec:
        axis = {"tickCount": 3, "labelExpr": _NUMBERS, "labelFlush": True, "labelSeparation": 3}
        x = _number(field, title=None, scale=_FITTED, axis=axis)
        return {"transform": [_role(role)], "mark": mark, "encoding": {"x": x, **more}}

    estimate = _tooltip(Family="family", Estimate="value", **{"95% interval": "interval"})
    bar = {"type": "bar", "height": size, "opacity": 0.3}
    dot = {"type": "circle", "size": size**2 / 6, "opacity": 0.8}
    tick = {"type": "tick", "thickness": size / 4.5, "size": size * 1.4, "opacity": 1}
    return {
        "encoding": {"y": _rows("family"), "color": style.by_family("color")},
        "layer": [
            layer("estimate", bar, "low", x2={"field": "high"}, tooltip=estimate),
            layer("score", dot, "value", tooltip=_tooltip(Run="run", Score="value")),
            layer("estimate", tick, "value", tooltip=estimate),
        ],
        "height": {"step": style.row_height()},
    }


def heat_map(style: Style, regimes: Sequence[str], *, with_numbers: bool) -> Spec:
    """A `value` for each `stage` and `regime`."""
    size = style.font_size
    fits = with_numbers and max(map(len, regimes)) * len(regimes) <= 24
    axis = {"ticks": False, "domain": False, "labelAngle": 0 if fits else -90, "labelExpr": _LINES}
    x = {"field": "regime", "type": "nominal", "title": "Scored in", "axis": axis}
    legend = {"direction": "horizontal", "gradientLength": size * 10, "gradientThickness": size / 2}
    scale = {"scheme": "viridis", "domain": [0, 1], "clamp": True}
    color = _number("value", title="Normalised score", scale=scale, legend=legend)
    tooltip = _tooltip(**{"After": "stage", "Scored in": "regime", "Normalised score": "value"})
    layers = [{"mark": "rect", "encoding": {"color": color, "tooltip": tooltip}}]
    if with_numbers:
        ink = {"expr": "datum.value > 0.55 ? 'black' : 'white'"}
        text = {"text": _number("value", format=".2f"), "tooltip": tooltip}
        layers.append({"mark": {"type": "text", "fontSize": size, "fill": ink}, "encoding": text})
    y = _rows("stage", padding=0.06) | {"title": "After training in"}
    return {
        "encoding": {"x": x | {"scale": {"domain": list(regimes), "paddingInner": 0.04}}, "y": y},
        "layer": layers,
        "height": {"step": size * (1.8 if with_numbers else 1.2)},
    }


def _bands(style: Style, *, named: bool) -> list[Spec]:
    """Shading behind every other band, and above each its label, as far as there is room."""
    opacity = {"expr": "datum.shaded ? 0.06 : 0"}
    shade = {"type": "rect", "color": style.ink, "opacity": opacity}
    layers = [{"transform": [_role("band")], "mark": shade, "encoding": {"x2": {"field": "stop"}}}]
    letters = "length(datum.label)"
    room = "(datum.stop - datum.step) / span(datum.domain) * plot_width - 4"
    text = {"type": "text", "baseline": "bottom", "dy": -3, "fontSize": style.font_size}
    text |= {"color": style.ink, "opacity": 0.75, "limit": {"expr": "datum.room"}}
    names = {
        "transform": [
            _role("band"),
            {"calculate": room, "as": "room"},
            {"filter": f"datum.label && datum.room > {style.font_size} * min(2.5, {letters})"},
            {"calculate": "(datum.step + datum.stop) / 2", "as": "step"},
        ],
        "mark": text,
        "encoding": {"y": {"value": 0}, "text": {"field": "label"}},
    }
    return layers + [names] * named


def _steps(style: Style, title: str, *, counts: bool = False) -> Spec:
    ticks = {"expr": f"max(2, round(plot_width / {style.font_size * 6}))"}
    axis = {"tickCount": ticks, "labelExpr": _NUMBERS, "grid": False, "labelSeparation": 3}
    if counts:
        axis |= {"tickMinStep": 1}
    return _number("step", title=title, scale={"zero": False, "nice": False}, axis=axis)


def _rows(field: str, padding: float = 0) -> Spec:
    return {
        "field": field,
        "type": "nominal",
        "title": None,
        "sort": None,
        "scale": {"paddingInner": padding, "paddingOuter": padding / 2},
        "axis": {"ticks": False, "domain": False, "labelPadding": 5, "labelExpr": _LINES}
        | {"labelOffset": {"expr": f"(1 - length({_LINES})) * line_height / 2"}},
    }


def _number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def _role(role: str) -> Spec:
    return {"filter": f"datum.role == '{role}'"}


def _tooltip(**fields: str) -> list[Spec]:
    return [{"field": field, "title": title} for title, field in fields.items()]


def finished(spec: Spec, style: Style, plot_width: float, **values: Any) -> Spec:
    """A specification with the style's configuration, and the values that its expressions read."""
    values |= {"plot_width": plot_width, "line_height": style.font_size + 2}
    params = [{"name": name, "value": value} for name, value in values.items()]
    return spec | {"params": params, "config": style.config()}
