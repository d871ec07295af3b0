"""What can go wrong with a checkpoint."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sealegs.errors import InputError, SealegsError, describe

if TYPE_CHECKING:
    from sealegs.checkpoint.options import CheckpointLoadResult


class CheckpointError(SealegsError, RuntimeError):
    """A checkpoint cannot be saved or restored. After a load, `result` says how far it got."""

    def __init__(self, message: str, result: CheckpointLoadResult | None = None) -> None:
        super().__init__(message)
        self.result = result


class DamagedCheckpointError(CheckpointError):
    """The files are not the ones that were saved. No `strict` setting lets this pass."""


class CheckpointNotFoundError(CheckpointError, FileNotFoundError):
    """There is no checkpoint at this path."""

    exit_status = 2


class UnsupportedTypeError(CheckpointError, TypeError):
    """A component, or the metadata, holds a value that has no stored form."""


class NotADirectory(CheckpointError, NotADirectoryError):
    """A rotation's directory is a file."""


class ArgumentTypeError(InputError, TypeError):
    """An argument is of the wrong type."""


def damaged(path: Path, problem: str) -> DamagedCheckpointError:
    return DamagedCheckpointError(f"The checkpoint {path} is damaged: {problem}.")


def reason(error: Exception) -> str:
    """Why a component failed, as a clause. Our own complaints about data are `ValueError`s."""
    own = type(error) is ValueError or isinstance(error, SealegsError)
    return (str(error) if own else describe(error)).strip().removesuffix(".")


_REMEDIES = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "the disk quota is used up. Free some space",
    errno.EROFS: "the file system is read-only. Choose another directory",
    errno.EACCES: "permission is denied. Change the permissions, or choose another directory",
}


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn the operating system's refusals into a message that names the checkpoint."""
    try:
        yield
    except CheckpointError:
        raise
    except OSError as error:
        reason = _REMEDIES.get(error.errno or 0, error)
        raise CheckpointError(f"Cannot {action} the checkpoint {path}: {reason}.") from error
