"""How each kind of component becomes files, and comes back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sealegs.checkpoint import payloads
from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.options import (
    ArchiveCompression,
    ReadOptions,
    StateDictFormat,
    check_choice,
)
from sealegs.checkpoint.streams import Sink
from sealegs.checkpoint.values import in_place

Args = tuple[Any, ...]
Kwargs = Mapping[str, Any]


class CheckpointAdapter(ABC):
    """Saves a component into a directory, and restores it from one, whatever the container.

    The manifest records `adapter_id` and `format_version`, and a load refuses a component whose
    record differs. Raise the version when the files change.
    """

    adapter_id: str
    format_version: int = 1

    @abstractmethod
    def save(self, component: Any, path: Path, *, args: Args, kwargs: Kwargs) -> Any:
        """Write `component` below the directory `path`."""

    @abstractmethod
    def load(
        self,
        component: Any,
        path: Path,
        *,
        map_location: Any,
        tensor_load_kwargs: Kwargs,
        args: Args,
        kwargs: Kwargs,
    ) -> Any:
        """Restore `component` from a verified copy of its files, which is deleted afterwards.

        Anything but None that this returns appears in the result's `values`.
        """


class DumpLoadCheckpointAdapter(CheckpointAdapter):
    """For an object with `dump(path)` and `load(path)`."""

    adapter_id = "sealegs.dump_load"

    def save(self, component: Any, path: Path, *, args: Args, kwargs: Kwargs) -> None:
        path.mkdir(parents=True, exist_ok=True)
        component.dump(path, *args, **kwargs)

    def load(
        self,
        component: Any,
        path: Path,
        *,
        map_location: Any,
        tensor_load_kwargs: Kwargs,
        args: Args,
        kwargs: Kwargs,
    ) -> None:
        component.load(path, *args, **kwargs)
        # TorchRL's memory-mapped buffers go on using the files unless they are told to let go.
        if detach := getattr(component, "_torchrl_checkpoint_detach_from_load_path", None):
            detach()


class ValueAdapter(CheckpointAdapter):
    """An adapter whose payload is one value.

    It streams to and from the container, and reading is apart from applying, so that every
    component can be read and verified before any live object changes.
    """

    @abstractmethod
    def write(self, component: Any, sink: Sink, args: Args, kwargs: Kwargs) -> None: ...

    @abstractmethod
    def apply(
        self, component: Any, value: Any, args: Args, kwargs: Kwargs, undo: in_place.Undo
    ) -> Any: ...

    def save(self, component: Any, path: Path, *, args: Args, kwargs: Kwargs) -> None:
        self.write(component, Sink.into(path), args, kwargs)

    def load(
        self,
        component: Any,
        path: Path,
        *,
        map_location: Any,
        tensor_load_kwargs: Kwargs,
        args: Args,
        kwargs: Kwargs,
    ) -> Any:
        like = component.state_dict() if has_state_dict(component) else component
        options = ReadOptions(map_location, tensor_load_kwargs)
        value = payloads.read(Container(path).source(""), like, options)
        return self.apply(component, value, args, kwargs, [])


class StateDictCheckpointAdapter(ValueAdapter):
    """For an object with `state_dict()` and `load_state_dict(state)`.

    `payload_format` is "consolidated" (one safetensors file), "directory" (an .npy file per array),
    "archive" (one .npz file) or "torch" (`torch.save`). A load reads whichever it finds. The first
    is the default. In TorchRL's format the files are TensorDict's, and "directory" is.
    """

    adapter_id = "sealegs.state_dict"

    def __init__(
        self,
        payload_format: StateDictFormat | None = None,
        *,
        archive_compression: ArchiveCompression | None = None,
    ) -> None:
        self.payload_format = "consolidated" if payload_format is None else payload_format
        self.torchrl_payload_format = "directory" if payload_format is None else payload_format
        check_choice("payload_format", self.payload_format, StateDictFormat)
        check_choice("archive_compression", archive_compression or "stored", ArchiveCompression)
        self.archive_compression = archive_compression

    def write(self, component: Any, sink: Sink, args: Args, kwargs: Kwargs) -> None:
        state = component.state_dict(*args, **kwargs)
        deflate = self.archive_compression == "deflate"
        payloads.write_state(state, sink, self.payload_format, deflate=deflate)

    def apply(
        self, component: Any, value: Any, args: Args, kwargs: Kwargs, undo: in_place.Undo
    ) -> None:
        component.load_state_dict(value, *args, **kwargs)


class JSONCheckpointAdapter(ValueAdapter):
    """For a plain value: numbers, containers, arrays, tensors, pytrees and generators.

    A mutable value is restored in place. Every value also appears in the result's `values`.
    """

    adapter_id = "sealegs.json"

    def write(self, component: Any, sink: Sink, args: Args, kwargs: Kwargs) -> None:
        _refuse_options(args, kwargs)
        payloads.write_value(component, sink)

    def apply(
        self, component: Any, value: Any, args: Args, kwargs: Kwargs, undo: in_place.Undo
    ) -> Any:
        _refuse_options(args, kwargs)
        return in_place.restore(component, value, undo)


def _refuse_options(args: Args, kwargs: Kwargs) -> None:
    if args or kwargs:
        raise TypeError("a plain value has no method to pass CheckpointOptions to")


def streams(adapter: CheckpointAdapter) -> bool:
    """Whether `write` and `apply` say all that `adapter` does: a subclass may have more to say."""
    kind = type(adapter)
    return kind.save is ValueAdapter.save and kind.load is ValueAdapter.load


def has_state_dict(component: object) -> bool:
    return _has_methods(component, "state_dict", "load_state_dict")


def default_adapter(component: object) -> CheckpointAdapter:
    if _has_methods(component, "dump", "load"):
        return DumpLoadCheckpointAdapter()
    return StateDictCheckpointAdapter() if has_state_dict(component) else JSONCheckpointAdapter()


def _has_methods(component: object, *names: str) -> bool:
    return all(callable(getattr(component, name, None)) for name in names)
