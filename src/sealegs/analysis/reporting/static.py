"""A figure's panels as one still chart: files for a paper, or an Altair chart for a notebook."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sealegs.analysis.reporting import charts
from sealegs.analysis.reporting.colors import family_color
from sealegs.analysis.reporting.figures import Figure, Panel
from sealegs.analysis.reporting.labels import wrapped, wrapped_labels
from sealegs.analysis.reporting.wording import LABELS_ONLY

if TYPE_CHECKING:
    import altair as alt

PAPER_FONT_POINTS = 8
_LETTER = 0.53
"""The mean width of a letter, as a share of the font's size."""
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')


def for_paper(figure: Figure, families: Sequence[str], inches: float) -> charts.Spec:
    """The figure at this width. The paper's caption takes the place of a plain title."""
    spec = _spec(figure, families, 72 * inches, PAPER_FONT_POINTS)
    if figure.kind in ("curves", "intervals", "heat maps") and LABELS_ONLY not in figure.title:
        del spec["title"]
    return spec


def as_files(svg: str, inches: float) -> dict[str, bytes]:
    """A drawing of `for_paper` as SVG and PDF, exactly `inches` wide."""
    import vl_convert

    points, size = 72 * inches, _SIZE.search(svg)
    assert size is not None
    width, height = max(points, float(size[1])), float(size[2])

    def sized(unit: str) -> str:
        outer = f'width="{points:g}{unit}" height="{height * points / width:.2f}{unit}"'
        return svg.replace(size[0], f'{outer} viewBox="0 0 {width:g} {height:g}"', 1)

    # In the PDF, a pixel becomes a point.
    return {".svg": sized("pt").encode(), ".pdf": vl_convert.svg_to_pdf(sized(""))}


def as_altair(figure: Figure, families: Sequence[str]) -> "alt.TopLevelMixin":
    """The figure at a screen's size."""
    import altair as alt

    def encoded(spec: charts.Spec) -> charts.Spec:
        return spec | {"encoding": alt.FacetedEncoding(**spec["encoding"])}

    def layered(spec: charts.Spec) -> Any:
        layers = [alt.Chart(**encoded(each)) for each in spec["layer"]]
        fields: charts.Spec = encoded(spec) | {"layer": layers}
        return alt.LayerChart(**fields)

    spec = _spec(figure, families, 800, 12)
    # Altair would check each object against its schema as it is built, which takes seconds.
    with alt.utils.schemapi.debug_mode(False):
        spec["data"] = alt.InlineData(**spec["data"])
        spec["params"] = [alt.VariableParameter(**each) for each in spec["params"]]
        chart: alt.TopLevelMixin = (
            alt.FacetChart(**spec | {"spec": layered(spec["spec"])})
            if "facet" in spec
            else layered(spec)
        )
    return chart


def _spec(figure: Figure, families: Sequence[str], width: float, font: float) -> charts.Spec:
    panels = [panel for panel in figure.panels if not panel.shift]
    letters = int(width / font / _LETTER)
    room = letters // 3 if figure.kind == "intervals" else letters - 10
    labels = list(wrapped_labels(families, room).values())
    drawn = sorted({row["family"] for x in panels for row in x.rows if "family" in row})
    longest = max(len(line) for label in labels for line in label.split("\n"))
    in_one_row = sum(len(label) + 4 for label in labels) <= letters - 6
    style = charts.Style(
        font,
        "#222222",
        {labels[index]: (family_color(families[index]), charts.shape(index)) for index in drawn},
        legend_columns=len(labels) if in_one_row else max(1, (letters - 6) // (longest + 4)),
    )
    spec = figure.spec(style)

    # Room for the axis on the left, for that of each panel, and the narrowest plot, in ems.
    stages = max(len(row.get("stage") or row.get("run", "")) for x in panels for row in x.rows)
    shared, own, least = {
        "curves": (0, 5.4, width),
        "small curves": (0, 3.6, 9),
        "intervals": (longest * _LETTER + 1, 0, 8),
        "heat maps": (
            stages * _LETTER + 3,
            0,
            2.4 * len({x.get("regime") for x in panels[0].rows}),
        ),
        "strips": (stages * _LETTER + 1, 0, width),
    }[figure.kind]
    free, gap = width - font * (shared + 0.8), font
    fitting = int((free + gap) // (font * (own + least) + gap))
    columns = max(1, min(fitting, len(panels), 4))
    plot = max(4 * font, (free + gap) / columns - gap - font * own)
    spec["width"] = plot
    spec.setdefault("height", min(plot * 0.6, font * (20 if figure.kind == "curves" else 11)))

    def limits(panel: Panel) -> dict[str, float]:
        lines = [row for row in panel.rows if "floor" in row]
        return {
            k: best(x[k] for x in lines) for k, best in (("floor", min), ("ceiling", max)) if lines
        }

    rows = [
        row
        | limits(panel)
        | {"panel": order, "domain": panel.domain}
        | ({"family": labels[row["family"]]} if "family" in row else {})
        for order, panel in enumerate(panels)
        for row in panel.rows
    ]
    if "curves" in figure.kind and not any("covered" in row for row in rows):
        spec["layer"] = [x for x in spec["layer"] if "strokeDash" not in x["mark"]]
    if steps := len({panel.domain for panel in panels}) == 1 and panels[0].domain:
        spec["encoding"]["x"]["scale"]["domain"] = list(steps)
    if len(panels) > 1 or panels[0].title:
        facet = {
            "field": "panel",
            "type": "ordinal",
            "header": {"labelExpr": "titles[datum.value]"},
        }
        own_axes = {"intervals": "x", "heat maps": ""}.get(figure.kind, "y" if steps else "xy")
        free_scales = dict.fromkeys(own_axes, "independent")
        spec = {"facet": facet | {"title": None}, "spec": spec, "columns": columns}
        spec |= {"spacing": gap, "align": "all", "resolve": {"scale": free_scales}}
    # As JSON text, the rows are neither walked nor limited by Altair.
    spec["data"] = {"values": json.dumps(rows), "format": {"type": "json"}}
    spec |= {"title": wrapped(figure.title, letters - 12).split("\n"), "padding": 2}
    title_room = int((plot / font + own / 2) / _LETTER)
    lines = [wrapped(panel.title, title_room).split("\n") for panel in panels]
    return charts.finished(spec | {"background": "white"}, style, plot, titles=lines)
