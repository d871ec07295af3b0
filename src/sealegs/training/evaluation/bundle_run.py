"""The experiment that scores a bundle under another document's conditions."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sealegs.config.documents import Document
from sealegs.config.parsing.source import Mark, Source
from sealegs.export.files import read_manifest
from sealegs.training.setup.resolve import CompiledExperiment, compile_experiment


def evaluation_of(
    bundle: Path,
    document: Document,
    stem: str,
    params: Mapping[str, Any],
    assignments: Iterable[str] = (),
    seed: int | None = None,
) -> CompiledExperiment:
    """The experiment in `document`, with the bundle in place of its algorithm.

    The run is named after both, so that it stands beside the document's own and never replaces it.
    `stem` names a document that has no `run.name`.
    """
    read_manifest(bundle)
    family, path = bundle.resolve().name, ("run", "name")
    name = document.source.spelling(path) or document.at(path) or stem
    changes: dict[tuple[str, ...], Any] = {
        ("algorithm",): {"name": "bundle", "params": {"path": str(bundle.absolute()), **params}},
        ("run", "name"): f"{name}-{family}",
        ("run", "algorithm_id"): family,
        ("run", "start_from"): None,
        ("run", "trace_path"): None,
    }
    with document.source.locating():
        for place, value in changes.items():
            document.put(place, Document(value, Source(marks={(): Mark("sealegs eval")})))
    return compile_experiment(document, assignments, seed)
