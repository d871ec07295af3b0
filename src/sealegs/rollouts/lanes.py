"""Runs on threads of their own, whose compiled calls are gathered and made as one."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Condition, Lock, Thread
from typing import Any, NamedTuple

Program = Callable[[Mapping[int, Any]], Mapping[int, Any]]
"""From each lane's argument to each lane's result. It leaves the arguments as they were."""


class _Request(NamedTuple):
    key: Hashable
    program: Program
    argument: Any
    urgent: bool
    future: Future[Any]


class LaneGroup:
    """The runs that share one vmapped program of `width` lanes. Any of the lanes may be empty.

    The runs take turns, since building and saving one touches the state of the whole process.
    They overlap only within `Lane.concurrently`.
    """

    def __init__(self, width: int) -> None:
        self.width, self.turn = width, Lock()
        self._changed = Condition()
        self._requests: dict[int, _Request] = {}
        self._running: set[int] = set()

    def run(self, runs: Mapping[int, Callable[["Lane"], None]]) -> None:
        """Call each function with the lane of its index, and make their calls on this thread."""
        self._running = set(runs)
        threads = [Thread(target=self._run_one, args=each, daemon=True) for each in runs.items()]
        for thread in threads:
            thread.start()
        self._warm_up()
        programs: dict[Hashable, Program] = {}
        while requests := self._next_requests():
            first = next(iter(requests.values()))
            program = programs.setdefault(first.key, first.program)
            try:
                results = program({index: x.argument for index, x in requests.items()})
            except Exception as error:
                for request in requests.values():
                    request.future.set_exception(error)
            else:
                for index, request in requests.items():
                    request.future.set_result(results[index])
        for thread in threads:
            thread.join()

    def submit(self, index: int, request: _Request) -> None:
        """It replaces any request of that lane which is still waiting."""
        with self._changed:
            self._requests[index] = request
            self._notify()

    def _run_one(self, index: int, run: Callable[["Lane"], None]) -> None:
        try:
            with self.turn:
                run(Lane(self, index))
        finally:
            with self._changed:
                self._running.remove(index)
                self._requests.pop(index, None)
                self._notify()

    def _warm_up(self) -> None:
        """Compile the first program that is asked for, while the other runs are being built."""
        with self._changed:
            self._changed.wait_for(lambda: self._requests or not self._running)
            first = [] if self._have_all_asked() else list(self._requests.items())[:1]
        for index, request in first:
            with suppress(Exception):  # the real call will fail too
                request.program({index: request.argument})

    def _next_requests(self) -> dict[int, _Request]:
        """Wait until every run has asked for something, and take the requests for one program."""
        with self._changed:
            self._changed.wait_for(self._have_all_asked)
            waiting = sorted(self._requests.items(), key=lambda x: (not x[1].urgent, x[0]))
            return {i: self._requests.pop(i) for i, x in waiting if x.key == waiting[0][1].key}

    def _have_all_asked(self) -> bool:
        return len(self._requests) == len(self._running)

    def _notify(self) -> None:
        if self._have_all_asked() or len(self._requests) == 1:
            self._changed.notify()


class Lane:
    """One run's place in a `LaneGroup`. Only that run's thread may use it."""

    def __init__(self, group: LaneGroup, index: int) -> None:
        self._group, self.index, self.width = group, index, group.width
        self._has_turn = True

    def submit(
        self, key: Hashable, program: Program, argument: Any, *, urgent: bool
    ) -> Future[Any]:
        """Ask for a call. Requests with equal keys are served together, by the first's program.

        `urgent` ones go first, so that runs which are evaluating catch up with the rest.
        """
        future = Future[Any]()
        self._group.submit(self.index, _Request(key, program, argument, urgent, future))
        return future

    @contextmanager
    def concurrently(self) -> Iterator[None]:
        """Let the other runs go on, during work that touches nothing of theirs, or a wait."""
        had_turn, self._has_turn = self._has_turn, False
        if had_turn:
            self._group.turn.release()
        try:
            yield
        finally:
            if had_turn:
                self._has_turn = self._group.turn.acquire()
