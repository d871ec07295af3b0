"""Ends a process that has been sent a second stop signal and still does not stop.

Python runs a signal's handler only between bytecodes, so no handler or thread can act while a C
call hangs with the GIL. The interpreter does write each signal's number to its wakeup descriptor at
once. This file runs as a small child process that reads them, and imports nothing of Sealegs.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

GRACE_SECONDS = 3.0
"""From the second signal to `KeyboardInterrupt`, and from there to SIGKILL."""
SAVE_SECONDS = 60.0
"""How long either of those waits for a save that is under way."""
_ECHO_SECONDS = 0.1
"""Signals this close count as one: `timeout` sends to the process, and then to its group."""
_SAVE_BEGINS, _SAVE_ENDS = 254, 255

_pipes: list[int] = []


class Watchdog:
    """Watches this process for the given signals. Create and close it on the main thread."""

    def __init__(self, signals: Collection[int]) -> None:
        import subprocess  # slow to import, and the child has no use for it

        # The child inherits the mask, so a signal to the whole job leaves it running.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        try:
            self._child = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    "-S",
                    __file__,
                    *map(str, map(int, [os.getpid(), *signals])),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self._pipe, self._replies = self._child.stdin.fileno(), self._child.stdout.fileno()
        self._expired = False
        os.set_blocking(self._pipe, False)
        os.set_blocking(self._replies, False)
        signal.set_wakeup_fd(self._pipe, warn_on_full_buffer=False)
        _pipes.append(self._pipe)

    @classmethod
    def start(cls, signals: Collection[int]) -> "Watchdog | None":
        """None if there is nothing to watch, or something else, such as asyncio, gets signals."""
        if not signals or os.name != "posix":
            return None
        if (taken := signal.set_wakeup_fd(-1)) != -1:
            signal.set_wakeup_fd(taken)
            return None
        return cls(signals)

    def has_expired(self) -> bool:
        """Whether the grace period after a second signal is over."""
        with suppress(BlockingIOError):
            self._expired |= bool(os.read(self._replies, 1))
        return self._expired

    def close(self) -> None:
        """Stop watching. An expired watchdog stays, since closing an environment can hang too."""
        signal.set_wakeup_fd(-1)
        if self.has_expired():
            _pipes[_pipes.index(self._pipe)] = os.dup(self._pipe)
            return
        _pipes.remove(self._pipe)
        with self._child:
            self._child.kill()


@contextmanager
def saving() -> Iterator[None]:
    """Ask any watchdog not to cut this block short."""
    _send(_SAVE_BEGINS)
    try:
        yield
    finally:
        _send(_SAVE_ENDS)


def _send(code: int) -> None:
    for pipe in _pipes:
        with suppress(OSError):
            os.write(pipe, bytes([code]))


class _Watch:
    """The child's side. It exits as soon as the parent has."""

    def __init__(self, parent: int, signals: Collection[int]) -> None:
        self._parent, self._signals = parent, signals
        self._saves = 0

    def run(self) -> None:
        self._next_signal()
        self._wait(_ECHO_SECONDS)
        second = self._next_signal()
        self._grace()
        with suppress(OSError):
            os.write(2, b"A second signal did not stop the process in time, so it is ended.\n")
        os.write(1, b"!")
        os.kill(self._parent, second)
        self._grace()
        os.kill(self._parent, signal.SIGKILL)

    def _next_signal(self) -> int:
        while (code := self._read(None)) not in self._signals:
            pass
        return code

    def _grace(self) -> None:
        self._wait(GRACE_SECONDS)
        if self._saves:
            deadline = time.monotonic() + SAVE_SECONDS
            while self._saves and (left := deadline - time.monotonic()) > 0:
                self._read(left)
            self._wait(GRACE_SECONDS)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def _read(self, seconds: float | None) -> int:
        """The next byte from the parent, or 0 if none comes in time."""
        data = os.read(0, 1) if select.select([0], [], [], seconds)[0] else b"\0"
        if not data or os.getppid() != self._parent:
            sys.exit()
        self._saves += (data[0] == _SAVE_BEGINS) - (data[0] == _SAVE_ENDS)
        return data[0]


if __name__ == "__main__":
    _Watch(int(sys.argv[1]), [int(number) for number in sys.argv[2:]]).run()
