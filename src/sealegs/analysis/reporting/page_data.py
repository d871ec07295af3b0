"""What the page's script draws from. Its size depends on the count of runs, not on their length."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.comparing.curves import Curve
from sealegs.analysis.reporting import charts
from sealegs.analysis.reporting.colors import family_color
from sealegs.analysis.reporting.figures import (
    Figure,
    Panel,
    Row,
    rounded,
    run_labels,
    scored_families,
)
from sealegs.analysis.reporting.labels import wrapped_labels
from sealegs.phrases import printable

_BUDGET_BYTES = 6_350_000
"""The curves of single runs go in, figure by figure, as long as the data stays within this."""


def page_data(study: Comparison, figures: Sequence[Figure], files: Mapping[str, str]) -> str:
    """JSON of the families, the files to save, and each figure's specification and panels."""
    names = scored_families(study)
    labels = list(wrapped_labels(names, 22).values())
    looks = [(family_color(name), charts.shape(index)) for index, name in enumerate(names)]
    style = charts.Style(12, "currentColor", dict(zip(labels, looks, strict=True)), of_page=True)
    bins: dict[tuple[tuple[float, ...], ...], int] = {}
    lines: dict[str, list[tuple[Row, Curve]]] = {figure.name: [] for figure in figures}

    def panel_data(figure: Figure, panel: Panel) -> dict[str, Any]:
        rows = list(map(dict, panel.rows))
        own = list(zip((x for x in rows if x.get("role") == "line"), panel.curves, strict=True))
        for row, curve in own:  # Most lines share their bins.
            key = tuple(map(tuple, (row.pop("step"), curve.starts.tolist(), curve.stops.tolist())))
            row["bins"] = bins.setdefault(key, len(bins))
        lines[figure.name] += own
        return {k: v for k, v in vars(panel).items() if k != "curves"} | {"rows": rows}

    drawn = [
        {
            "name": figure.name,
            "title": figure.title,
            "kind": figure.kind,
            "spec": charts.finished(figure.spec(style), style, 0),
            "shifts": list(figure.shifts.items()),
            "panels": [panel_data(figure, panel) for panel in figure.panels],
        }
        for figure in figures
    ]
    families = [
        {"name": printable(name), "label": label, "color": color, "shape": shape}
        for name, label, (color, shape) in zip(names, labels, looks, strict=True)
    ]
    data = {"families": families, "figures": drawn, "bins": list(bins), "files": files}

    room = _BUDGET_BYTES - len(_json(data))
    for place, own in enumerate(lines.values()):
        if all(len(curve.runs) == 1 for _, curve in own):
            continue
        runs = [list(zip(run_labels(x.runs), rounded(x.values), strict=True)) for _, x in own]
        if (size := len(_json(runs))) <= room or not place:
            room -= size
            for (row, _), values in zip(own, runs, strict=True):
                row["runs"] = values
    return _json(data)


def _json(data: Any) -> str:
    # With no "<" in it, no label can end the element that holds it.
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
