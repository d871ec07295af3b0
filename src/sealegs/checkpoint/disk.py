"""The operating system's part in a safe save: flushing, locking and deleting."""

import errno
import os
import shutil
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_SYNC_HELPERS = 3
_held: set[tuple[int, int, Path]] = set()


def sync(path: str | Path, *, directory: bool) -> None:
    """Wait until a file's bytes, or a directory's names, would survive a power cut."""
    if directory and sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot flush a directory, and need not.
        if not directory or error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def sync_tree(root: Path) -> None:
    """`sync` everything below `root`, several at once, so that the waits overlap."""
    waiting: deque[tuple[str, bool]] = deque()
    for folder, _, names in os.walk(root):
        waiting.extendleft((f"{folder}/{name}", False) for name in names)
        waiting.append((folder, True))
    failures: list[BaseException] = []

    def work() -> None:
        try:
            while not failures:
                path, directory = waiting.popleft()
                sync(path, directory=directory)
        except IndexError:
            return
        except BaseException as failure:
            failures.append(failure)

    # Not a ThreadPoolExecutor, which refuses work during `atexit`, where a last save may well be.
    helpers = []
    with suppress(RuntimeError):  # if no thread can be started, this one does it all
        for _ in range(_SYNC_HELPERS):
            (helper := threading.Thread(target=work)).start()
            helpers.append(helper)
    work()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]


def make_directories(directory: Path) -> None:
    if not directory.is_dir():
        make_directories(directory.parent)
        directory.mkdir(exist_ok=True)
        sync(directory.parent, directory=True)


def start_writing(file: IO[bytes], start: int, stop: int) -> None:
    """Send part of a growing file to the disk without waiting, so that fsync has little to do."""
    if sys.platform == "linux":
        # On pages that are still dirty this starts the write, and evicts nothing.
        os.posix_fadvise(file.fileno(), start, stop - start, os.POSIX_FADV_DONTNEED)


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keep other writers out of `directory`. The lock needs no file, and dies with its process."""
    key = (os.getpid(), threading.get_ident(), directory)
    if key in _held or sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS and some Lustre mounts have no such locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        _held.add(key)
        yield
    finally:
        _held.discard(key)
        with suppress(OSError):  # closing is not enough if a forked child shares the descriptor
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def discard(path: Path) -> None:
    """Delete something that nothing refers to. If that fails, the next save tries again."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
