import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from sealegs.checkpoint import StopOnSignal


def test_signals_request_one_stop_and_the_handlers_come_back():
    numbers, names = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT), []
    before = [signal.getsignal(number) for number in numbers]
    with StopOnSignal(numbers, on_request=names.append) as stop:
        assert not stop.requested
        for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGTERM, signal.SIGINT):
            signal.raise_signal(number)
    assert (stop.requested, stop.signal_name, names) == (True, "SIGUSR1", ["SIGUSR1"])
    assert [signal.getsignal(number) for number in numbers] == before


def test_a_second_ctrl_c_interrupts():
    with StopOnSignal():
        signal.raise_signal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_another_thread_leaves_the_handlers_alone():
    def handler_inside():
        with StopOnSignal():
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(handler_inside).result() == signal.getsignal(signal.SIGTERM)
