"""Loading the modules that register a user's environments, backends and other components."""

import functools
import importlib
import importlib.metadata
import sys
from collections.abc import Iterable
from pathlib import Path

from sealegs.config.tracking.file_access import start_logging
from sealegs.errors import InputError, describe

ENTRY_POINT_GROUP = "sealegs.plugins"

_loaded: dict[str, str] = {}


def load_plugins(plugins: Iterable[str | Path]) -> None:
    """Import each plugin: a module name, or the path of a `.py` file.

    A file becomes the module named after it, so `--plugin sim.py` goes with `id: sim:make`.
    """
    start_logging()  # a run depends on the files that its modules read as they are imported
    for plugin in map(str, plugins):
        file = Path(plugin if plugin.endswith(".py") else f"{plugin}.py").resolve()
        if file.is_file():
            _loaded[str(file)] = _import_file(file)
        elif plugin.endswith(".py"):
            raise InputError(f"plugin {plugin}: no such file")
        else:
            _import(plugin, plugin)
            _loaded[plugin] = plugin


def loaded_plugins() -> dict[str, str]:
    """What `load_plugins` has loaded, as another process can load it, with each module's name."""
    return dict(_loaded)


@functools.cache
def load_installed_plugins() -> None:
    """Import what installed packages declare under the `sealegs.plugins` entry point."""
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        _import(entry_point.module, entry_point.name)


def _import_file(file: Path) -> str:
    # On the path, so that it can import its neighbours, as a script can.
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    importlib.invalidate_caches()
    found = getattr(_import(file.stem, str(file)), "__file__", None)
    if found is None or Path(found).resolve() != file:
        raise InputError(f"plugin {file}: a module named {file.stem!r} already exists; rename it")
    return file.stem


def _import(module: str, plugin: str) -> object:
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"plugin {plugin} failed to load: {describe(error)}") from error
