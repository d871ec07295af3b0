"""Restoring live objects, all or nothing: check, read and verify, and only then apply."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from sealegs.checkpoint import manifest
from sealegs.checkpoint.adapters import (
    JSONCheckpointAdapter,
    ValueAdapter,
    has_state_dict,
    streams,
)
from sealegs.checkpoint.component import Component
from sealegs.checkpoint.errors import CheckpointError, DamagedCheckpointError, reason
from sealegs.checkpoint.options import CheckpointLoadResult, CheckpointStrictness, ReadOptions
from sealegs.checkpoint.stored import Stored
from sealegs.checkpoint.values.in_place import Undo
from sealegs.checkpoint.values.snapshots import snapshot_of
from sealegs.errors import describe

_log = logging.getLogger("sealegs.checkpoint")


@dataclass
class _Pending:
    """A component whose files have been read and verified, and whose object is still as it was."""

    component: Component
    apply: Callable[[Undo], Any]
    reset: Callable[[], object] | None
    """Puts back the state dict that the object had before the load."""
    undo: Undo = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        return isinstance(self.component.adapter, JSONCheckpointAdapter)


def load(
    stored: Stored,
    components: Sequence[Component],
    options: ReadOptions,
    strict: CheckpointStrictness,
) -> CheckpointLoadResult:
    requested = {component.name for component in components}
    result = CheckpointLoadResult(
        missing=requested - stored.records.keys(),
        unrequested=stored.records.keys() - requested,
        manifest=stored.manifest,
        comparison=manifest.compare_versions(stored.manifest),
        path=stored.path,
    )
    readable = []
    for component in components:
        if component.name in result.missing:
            continue
        if mismatch := stored.mismatch(component.name, component.adapter):
            result.incompatible[component.name] = mismatch
        else:
            readable.append(component)
    if strict == "error" and (result.missing or result.incompatible):
        raise CheckpointError(_problems(result), result)

    def fail(component: Component, error: Exception) -> None:
        result.incompatible[component.name] = reason(error)
        if strict == "error":
            raise CheckpointError(_problems(result), result) from error

    with ExitStack() as copies:
        pending = []
        for component in readable:
            try:
                pending.append(_prepare(stored, component, options, copies))
            except DamagedCheckpointError as error:
                result.incompatible[component.name] = str(error)
                error.result = result
                raise
            except Exception as error:
                fail(component, error)
        # What cannot be undone goes last, where the fewest failures can follow it.
        pending.sort(key=lambda each: each.reset is None and not each.is_plain)
        _apply_all(pending, result, fail)
    if strict == "warn" and (result.missing or result.incompatible):
        _log.warning(_problems(result))
    _report_skew(result)
    return result


def _prepare(
    stored: Stored, component: Component, options: ReadOptions, copies: ExitStack
) -> _Pending:
    live, adapter = component.value, component.adapter
    args, kwargs = component.load_arguments
    like, reset = _present_state(component)
    if streams(adapter):
        value = stored.read(component.name, like, options)
        apply = cast(ValueAdapter, adapter).apply
        return _Pending(component, lambda undo: apply(live, value, args, kwargs, undo), reset)

    # A copy, so that an object that maps or rewrites its files cannot touch the checkpoint's.
    directory = Path(copies.enter_context(tempfile.TemporaryDirectory(prefix="sealegs-load-")))
    stored.source(component.name).copy_to(directory)
    for name in stored.records[component.name].empty_directories:
        (directory / name).mkdir(parents=True, exist_ok=True)

    def load_files(_: Undo) -> Any:
        return adapter.load(
            live,
            directory,
            map_location=options.map_location,
            tensor_load_kwargs=options.tensor_load_kwargs,
            args=args,
            kwargs=kwargs,
        )

    return _Pending(component, load_files, reset)


def _present_state(component: Component) -> tuple[Any, Callable[[], object] | None]:
    """The object's state now, and a way back to it if it has a state dict."""
    live = component.value
    if not has_state_dict(live):
        return live, None
    # The options of other adapters are meant for other methods.
    own = streams(component.adapter)
    save_args, save_kwargs = component.save_arguments if own else ((), {})
    load_args, load_kwargs = component.load_arguments if own else ((), {})
    try:
        state = live.state_dict(*save_args, **save_kwargs)
        snapshot = snapshot_of(live, state)
    except Exception:  # some objects have no state to give until they are loaded
        _log.debug("%r cannot be put back if the load fails.", component.name, exc_info=True)
        return None, None
    return state, lambda: live.load_state_dict(snapshot, *load_args, **load_kwargs)


def _apply_all(
    pending: Sequence[_Pending],
    result: CheckpointLoadResult,
    fail: Callable[[Component, Exception], None],
) -> None:
    try:
        for each in pending:
            if each.reset:
                each.undo.append(each.reset)
            try:
                value = each.apply(each.undo)
            except Exception as error:
                _roll_back(each)
                fail(each.component, error)
                continue
            result.loaded.add(each.component.name)
            if value is not None or each.is_plain:
                result.values[each.component.name] = value
    except BaseException:
        for each in reversed(pending):
            if each.undo or each.is_plain:
                _roll_back(each)
                result.loaded.discard(each.component.name)
                result.values.pop(each.component.name, None)
        raise


def _roll_back(pending: _Pending) -> None:
    while pending.undo:
        try:
            pending.undo.pop()()
        except Exception as error:
            name = pending.component.name
            _log.warning("%r refused its own earlier state: %s", name, describe(error))


def _problems(result: CheckpointLoadResult) -> str:
    saved = ", ".join(result.manifest["components"]) or "nothing"
    problems = [f"{name!r} is missing (it holds {saved})" for name in sorted(result.missing)]
    problems += [f"{name!r} is incompatible: {why}" for name, why in result.incompatible.items()]
    return f"Cannot restore from {result.path}: {'; '.join(problems)}."


def _report_skew(result: CheckpointLoadResult) -> None:
    changes = [
        f"{name} {version['checkpoint']} (now {version['runtime']})"
        for name, version in result.comparison["versions"].items()
        if not version["matches"]
    ]
    if changes:
        _log.warning("%s was saved with %s.", result.path, ", ".join(changes))
