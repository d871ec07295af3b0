"""Signals as a request to stop, which a loop honours when it is ready to save."""

import signal
import threading
from collections.abc import Callable, Collection
from typing import Any, Self

STOP_SIGNALS = tuple(
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")
    if hasattr(signal, name)
)
"""What terminals and schedulers send to a job that is to save itself and end."""


class StopOnSignal:
    """Within this context, the given signals set `requested` instead of ending the process.

    Pressing Ctrl-C twice raises `KeyboardInterrupt`, for a loop that never looks. Other signals
    may repeat freely: schedulers send several, and the last save must not be cut short by one.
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

    @property
    def requested(self) -> bool:
        return self.signal_name is not None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            try:
                for number in self.signals:
                    self._previous[number] = signal.signal(number, self._receive)
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        while self._previous:
            number, handler = self._previous.popitem()
            # None stands for a handler installed from C, which Python cannot put back.
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _receive(self, number: int, _frame: object) -> None:
        if number == signal.SIGINT:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True
        if self.signal_name is None:
            self.signal_name = signal.Signals(number).name
            if self.on_request is not None:
                self.on_request(self.signal_name)
