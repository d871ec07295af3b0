"""A set of named objects that are saved together and restored separately."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from sealegs.checkpoint import loading, saving
from sealegs.checkpoint.adapters import CheckpointAdapter, default_adapter
from sealegs.checkpoint.component import Component
from sealegs.checkpoint.errors import CheckpointError
from sealegs.checkpoint.manifest import MIGRATIONS, Manifest
from sealegs.checkpoint.opening import read_from
from sealegs.checkpoint.options import (
    ArchiveCompression,
    CheckpointFormat,
    CheckpointLoadResult,
    CheckpointOptions,
    CheckpointStrictness,
    PathLike,
    ReadOptions,
    check_choice,
    local_path,
)
from sealegs.checkpoint.stored import Stored
from sealegs.errors import InputError, suggest

_REQUIRED: Any = object()


class Checkpoint:
    """Saves and restores the objects registered with it, each as an independent component.

    Args:
        format: New checkpoints are a "directory" or a ZIP "archive". With "torchrl" or
            "torchrl_archive" they are the same in TorchRL's format, which TorchRL can load.
        strict: What a load does about a missing or incompatible component: "error" changes
            nothing and raises; "warn" and "ignore" restore the others.
        archive_compression: "stored" or "deflate", for archives.
        save_components: The names that a save includes unless told otherwise. By default, all.
        **components: Objects to register.
    """

    def __init__(
        self,
        *,
        format: CheckpointFormat = "directory",
        strict: CheckpointStrictness = "error",
        archive_compression: ArchiveCompression = "stored",
        save_components: Collection[str] | None = None,
        **components: Any,
    ) -> None:
        check_choice("format", format, CheckpointFormat)
        check_choice("strict", strict, CheckpointStrictness)
        check_choice("archive_compression", archive_compression, ArchiveCompression)
        self.format = format
        self.strict = strict
        self.archive_compression = archive_compression
        self.save_components = None if save_components is None else _names(save_components)
        self._values: dict[str, Any] = {}
        self._adapters: dict[str, CheckpointAdapter | None] = {}
        self._options: dict[str, CheckpointOptions] = {}
        self._adapters_by_type: list[tuple[type, CheckpointAdapter]] = []
        for name, component in components.items():
            self.register(name, component)

    @property
    def components(self) -> Mapping[str, Any]:
        """The registered objects by name, in the order in which they are restored."""
        return MappingProxyType(self._values)

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def register(
        self,
        name: str,
        component: Any,
        *,
        adapter: CheckpointAdapter | None = None,
        options: CheckpointOptions | None = None,
    ) -> Self:
        """Add a component. Its adapter is the first of: `adapter`, one registered for its type,
        its `dump` and `load`, its `state_dict` and `load_state_dict`, the one for plain values.
        """
        if not isinstance(name, str) or name in ("", ".", "..") or {"/", "\\"} & set(name):
            raise InputError(f"A component's name must be text without slashes, not {name!r}.")
        if name in self._values:
            raise KeyError(f"The component {name!r} is already registered.")
        if adapter is not None:
            _check_adapter(adapter)
        self._values[name] = component
        self._adapters[name] = adapter
        self._options[name] = options or CheckpointOptions()
        return self

    def register_adapter(self, component_type: type, adapter: CheckpointAdapter) -> Self:
        """Use `adapter` for instances of `component_type`. The latest registration wins."""
        if not isinstance(component_type, type):
            raise TypeError(f"component_type must be a class, not {component_type!r}.")
        _check_adapter(adapter)
        self._adapters_by_type.insert(0, (component_type, adapter))
        return self

    def save(
        self,
        path: PathLike,
        *,
        components: Collection[str] | None = None,
        component_options: Mapping[str, CheckpointOptions] | None = None,
        format: CheckpointFormat | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Path:
        """Write a checkpoint and return its path. It is on the disk when this returns.

        An earlier checkpoint at `path` is replaced in one step. Anything else there is refused.
        `metadata` is JSON data for the manifest.
        """
        destination = local_path(path)
        container = self.format if format is None else format
        check_choice("format", container, CheckpointFormat)
        names = self.save_components if components is None else components
        selected = self._select(names, component_options)
        saving.save(destination, selected, container, self.archive_compression, metadata or {})
        return destination

    def load(
        self,
        path: PathLike,
        *,
        components: Collection[str] | None = None,
        component_options: Mapping[str, CheckpointOptions] | None = None,
        map_location: Any = None,
        tensor_load_kwargs: Mapping[str, Any] | None = None,
        strict: CheckpointStrictness | None = None,
        allow_modules: Collection[str] = (),
    ) -> CheckpointLoadResult:
        """Restore the registered objects, or those in `components`, and open no others.

        Args:
            map_location: Where tensors go, as for `torch.load`. JAX arrays follow it too.
            tensor_load_kwargs: Passed to `torch.load`, for payloads that `torch.save` wrote.
            allow_modules: Modules that may be imported for classes that the checkpoint names.
        """
        strictness = self.strict if strict is None else strict
        check_choice("strict", strictness, CheckpointStrictness)
        selected = self._select(components, component_options)
        options = ReadOptions(map_location, tensor_load_kwargs or {}, allow_modules)
        restore = partial(loading.load, components=selected, options=options, strict=strictness)
        return read_from(local_path(path), restore, options)

    @classmethod
    def read_component(
        cls,
        path: PathLike,
        name: str,
        *,
        map_location: Any = None,
        default: Any = _REQUIRED,
        tensor_load_kwargs: Mapping[str, Any] | None = None,
        allow_modules: Collection[str] = (),
    ) -> Any:
        """One component's state dict or plain value, with no live object to restore."""
        options = ReadOptions(map_location, tensor_load_kwargs or {}, allow_modules, stand_ins=True)

        def read(stored: Stored) -> Any:
            if name in stored.records:
                return stored.read_alone(name, options)
            if default is _REQUIRED:
                raise KeyError(f"{path} has no {name!r}. {suggest(name, stored.records)}")
            return default

        return read_from(local_path(path), read, options)

    @classmethod
    def manifest(cls, path: PathLike) -> Manifest:
        """The manifest, checked and migrated to the present version. No payload is opened."""
        return read_from(local_path(path), lambda stored: stored.manifest)

    @classmethod
    def verify(cls, path: PathLike) -> None:
        """Read every file, and raise `DamagedCheckpointError` unless each is as it was saved."""
        read_from(local_path(path), lambda stored: stored.verify())

    @classmethod
    def is_checkpoint(cls, path: PathLike) -> bool:
        """Whether `path` has a manifest that can be read. `verify` looks at the rest."""
        try:
            cls.manifest(path)
        except (CheckpointError, InputError):
            return False
        return True

    @classmethod
    def register_migration(
        cls, from_version: int, migration: Callable[[Manifest], Manifest]
    ) -> None:
        """Read manifests of `from_version` through `migration`, which returns the next version."""
        if type(from_version) is not int or from_version < 0:
            raise InputError(f"from_version must be an integer from 0, not {from_version!r}.")
        if not callable(migration):
            raise TypeError(f"migration must be a function, not {migration!r}.")
        MIGRATIONS[from_version] = migration

    def _select(
        self, names: Collection[str] | None, overrides: Mapping[str, CheckpointOptions] | None
    ) -> list[Component]:
        wanted = self._values.keys() if names is None else _names(names)
        overrides = overrides or {}
        if unknown := sorted(wanted - self._values.keys()):
            raise KeyError(f"{unknown[0]!r} is not registered. {suggest(unknown[0], self._values)}")
        if unused := sorted(overrides.keys() - wanted):
            raise KeyError(f"There are options for {unused[0]!r}, which is not selected.")
        return [
            Component(
                name, value, self._adapter(name), self._options[name].merged(overrides.get(name))
            )
            for name, value in self._values.items()
            if name in wanted
        ]

    def _adapter(self, name: str) -> CheckpointAdapter:
        value = self._values[name]
        by_type = (adapter for kind, adapter in self._adapters_by_type if isinstance(value, kind))
        return self._adapters[name] or next(by_type, None) or default_adapter(value)


def _names(names: Collection[str]) -> frozenset[str]:
    return frozenset([names] if isinstance(names, str) else names)


def _check_adapter(adapter: object) -> None:
    if not isinstance(adapter, CheckpointAdapter):
        raise TypeError(f"adapter must be an instance of a CheckpointAdapter, not {adapter!r}.")
    named = isinstance(getattr(adapter, "adapter_id", None), str)
    if not named or type(adapter.format_version) is not int:
        kind = type(adapter).__name__
        raise TypeError(f"{kind} needs a text `adapter_id` and an integer `format_version`.")
