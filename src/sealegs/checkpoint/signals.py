"""Signals as a request to stop, which a loop honours when it is ready to save."""

import signal
import sys
import threading
from collections.abc import Callable, Collection
from typing import Any, Self

from sealegs.checkpoint.watchdog import Watchdog

STOP_SIGNALS = tuple(
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")
    if hasattr(signal, name)
)
"""What terminals and schedulers send to a job that is to save itself and end."""


class StopOnSignal:
    """Within this context, the given signals set `requested` instead of ending the process.

    A second signal ends a loop that never looks. If it is Ctrl-C again, it raises
    `KeyboardInterrupt` at once. Any other leaves three seconds first, and waits for a save that is
    under way, because schedulers send several. A process that hangs in a C call is then killed.
    Python delivers signals to the main thread only, so on any other thread this does nothing.
    """

    def __init__(
        self,
        signals: Collection[int] = (signal.SIGINT, signal.SIGTERM),
        *,
        on_request: Callable[[str], None] | None = None,
    ) -> None:
        self.signals = tuple(dict.fromkeys(signals))
        self.on_request = on_request
        self.signal_name: str | None = None
        self._interrupted = False
        self._previous: dict[int, Any] = {}
        self._watchdog: Watchdog | None = None

    @property
    def requested(self) -> bool:
        return self.signal_name is not None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            try:
                for number in self.signals:
                    self._previous[number] = signal.signal(number, self._receive)
                # At a prompt or in a notebook, Ctrl-C must never cost the session.
                spared = [signal.SIGINT] if hasattr(sys, "ps1") else []
                self._watchdog = Watchdog.start([x for x in self.signals if x not in spared])
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        if watchdog := self._watchdog:
            self._watchdog = None
            watchdog.close()
        while self._previous:
            number, handler = self._previous.popitem()
            # None stands for a handler installed from C, which Python cannot put back.
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _receive(self, number: int, _frame: object) -> None:
        if self._watchdog and self._watchdog.has_expired():
            raise KeyboardInterrupt
        if number == signal.SIGINT:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True
        if self.signal_name is None:
            self.signal_name = signal.Signals(number).name
            if self.on_request is not None:
                self.on_request(self.signal_name)
