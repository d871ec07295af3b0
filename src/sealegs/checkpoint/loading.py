"""Restoring live objects, all or nothing: check, read and verify, and only then apply."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from sealegs.checkpoint import load_checks, manifest
from sealegs.checkpoint.adapters import (
    JSONCheckpointAdapter,
    StateDictCheckpointAdapter,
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
_NO_STATE: Any = object()


@dataclass
class _Pending:
    """A component whose files have been read and verified, and whose object is still as it was."""

    component: Component
    apply: Callable[[Undo], Any]
    present: Any
    """The object's state dict before the load."""
    cannot_fail: bool = False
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
        fallible, sure = _in_order(pending)
        _apply_or_roll_back(fallible, result, fail)
        _apply_to_the_end(sure, result)
    if strict == "warn" and (result.missing or result.incompatible):
        _log.warning(_problems(result))
    _report_skew(result)
    return result


def _prepare(
    stored: Stored, component: Component, options: ReadOptions, copies: ExitStack
) -> _Pending:
    live, adapter = component.value, component.adapter
    args, kwargs = component.load_arguments
    present = _present_state(component)
    if streams(adapter):
        value = stored.read(component.name, live if present is _NO_STATE else present, options)
        apply = partial(cast(ValueAdapter, adapter).apply, live, value, args, kwargs)
        as_usual = type(adapter) is StateDictCheckpointAdapter and _takes_no_options(component)
        return _Pending(
            component, apply, present, as_usual and load_checks.cannot_fail(live, present, value)
        )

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

    return _Pending(component, load_files, present)


def _takes_no_options(component: Component) -> bool:
    return not any((*component.save_arguments, *component.load_arguments))


def _present_state(component: Component) -> Any:
    if not has_state_dict(component.value):
        return _NO_STATE
    # The options of other adapters are meant for other methods.
    args, kwargs = component.save_arguments if streams(component.adapter) else ((), {})
    try:
        return component.value.state_dict(*args, **kwargs)
    except Exception:  # some objects have no state to give until they are loaded
        _log.debug("%r cannot be put back if the load fails.", component.name, exc_info=True)
        return _NO_STATE


def _way_back(pending: _Pending) -> Undo:
    component, state = pending.component, pending.present
    if state is _NO_STATE:
        return []
    if not load_checks.is_ordinary_optimizer(component.value):
        try:
            state = snapshot_of(state)
        except MemoryError:
            raise
        except Exception as error:  # a value that refuses to be copied should not prevent a load
            message = "%r may be partly restored, as its state cannot be copied: %s"
            return [partial(_log.warning, message, component.name, describe(error))]
    args, kwargs = component.load_arguments if streams(component.adapter) else ((), {})
    return [lambda: component.value.load_state_dict(state, *args, **kwargs)]


def _in_order(pending: list[_Pending]) -> tuple[list[_Pending], list[_Pending]]:
    """Those that may fail, and those that cannot and may wait until the others are done."""
    # What cannot be undone goes last, where the fewest failures can follow it.
    fallible = sorted(pending, key=lambda each: each.present is _NO_STATE and not each.is_plain)
    sure: list[_Pending] = []
    for index in reversed(range(len(fallible))):
        each = fallible[index]
        if each.cannot_fail:
            sure.insert(0, fallible.pop(index))
        elif not (each.is_plain or load_checks.ignores_weights(each.component.value)):
            break
    return fallible, sure


def _apply_or_roll_back(
    pending: Sequence[_Pending],
    result: CheckpointLoadResult,
    fail: Callable[[Component, Exception], None],
) -> None:
    ways_back = [_way_back(each) for each in pending]  # all first, as components may share parts
    try:
        for each, way_back in zip(pending, ways_back, strict=True):
            each.undo += way_back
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


def _apply_to_the_end(pending: Sequence[_Pending], result: CheckpointLoadResult) -> None:
    """These have no way back, so Ctrl-C takes effect once all of them are restored."""
    try:
        for each in pending:
            each.apply([])
            result.loaded.add(each.component.name)
    except (KeyboardInterrupt, SystemExit):
        for each in pending:
            each.apply([])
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
