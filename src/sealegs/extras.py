"""Optional dependencies, imported when first needed."""

import importlib
import importlib.util
from types import ModuleType

from sealegs.errors import InputError


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, or say in one line which extra installs it."""
    package = module.partition(".")[0]
    if importlib.util.find_spec(package) is None:
        raise InputError(
            f'{package} is not installed. In the Sealegs checkout, run: pip install ".[{extra}]"'
        )
    return importlib.import_module(module)
