"""Writing components as TorchRL stores them, by means of its own adapters."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from sealegs.checkpoint.adapters import (
    Args,
    CheckpointAdapter,
    DumpLoadCheckpointAdapter,
    JSONCheckpointAdapter,
    Kwargs,
    StateDictCheckpointAdapter,
    streams,
)
from sealegs.checkpoint.component import Component
from sealegs.checkpoint.from_torchrl.unified import EXACT
from sealegs.checkpoint.random_state import GlobalRNGState
from sealegs.checkpoint.values.arrays import UnsupportedValueError
from sealegs.extras import require


def converted(component: Component) -> Component:
    """The component with TorchRL's adapter in place of a built-in one. A custom one stays."""
    torchrl = require("torchrl.checkpoint", extra="torchrl")
    ours = component.adapter
    if isinstance(ours, StateDictCheckpointAdapter) and streams(ours):
        compression = ours.archive_compression
        theirs = torchrl.StateDictCheckpointAdapter(
            ours.torchrl_payload_format, archive_compression=compression
        )
    elif isinstance(ours, JSONCheckpointAdapter) and streams(ours):
        theirs = torchrl.JSONCheckpointAdapter()
    elif type(ours) is DumpLoadCheckpointAdapter:
        theirs = torchrl.DumpLoadCheckpointAdapter()
    else:
        return component
    if type(component.value) is GlobalRNGState:  # whose state dicts differ
        component = replace(component, value=torchrl.GlobalRNGState())
    return replace(component, adapter=_Writer(ours, theirs))


class _Writer(CheckpointAdapter):
    def __init__(self, ours: CheckpointAdapter, theirs: Any) -> None:
        self._ours, self._theirs = ours, theirs
        self.adapter_id, self.format_version = theirs.adapter_id, theirs.format_version

    def save(self, component: Any, path: Path, *, args: Args, kwargs: Kwargs) -> None:
        if isinstance(self._ours, JSONCheckpointAdapter):
            path.mkdir()
            self._ours.save(component, path / EXACT, args=args, kwargs=kwargs)
        with _naming_the_format():
            self._theirs.save(component, path, args=args, kwargs=kwargs)

    def load(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("it serves one save, and from_torchrl reads what it wrote")


@contextmanager
def _naming_the_format() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        advice = "TorchRL's format holds fewer types than Sealegs's own. Convert it, or use that"
        raise UnsupportedValueError(f"{str(error).removesuffix('.')}. {advice}") from error
