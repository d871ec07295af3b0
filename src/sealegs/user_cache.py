"""Where Sealegs keeps what it can make again."""

import os
from pathlib import Path


def cache_directory() -> Path:
    """Our directory under `XDG_CACHE_HOME`. It raises `RuntimeError` if the user has no home."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home.absolute() / "sealegs"
