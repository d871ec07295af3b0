"""A real Dask scheduler and its worker processes, which are given 127.0.0.1 for every address."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client
from sweep_worlds import MISHAP_STEP, is_alive, sweep, traces, until, worker_ids

from sealegs.errors import InputError
from sealegs.sweeps.directory import read_status
from sealegs.sweeps.running import run

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, environment):
        self._folder, self._environment, self._processes = folder, environment, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def resize(self, count):
        for _ in range(count - len(self.client.nthreads())):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
        until(lambda: len(self.client.nthreads()) == count)

    def remove(self, process_id, number=signal.SIGKILL):
        (process,) = (each for each in self._processes if each.pid == process_id)
        count = len(self.client.nthreads())
        process.send_signal(number)
        until(lambda: len(self.client.nthreads()) < count)

    def is_idle(self):
        return not self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    def close(self):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, kind, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *arguments, *LOOPBACK]
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(command, cwd=self._folder, env=self._environment, stderr=log)
        self._processes.append(process)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, command_environment):
    cluster = Cluster(tmp_path_factory.mktemp("dask"), command_environment)
    yield cluster
    cluster.close()


@pytest.fixture
def start(cluster, command_environment):
    """Start the standard sweep's command, and leave it running."""
    commands = []

    def call():
        Path("sweep.yaml").write_text(json.dumps(sweep()))
        flags = ["--no-report", "--executor", "dask", "--scheduler", cluster.address]
        command = [sys.executable, "-m", "sealegs", "run", "--matrix", "sweep.yaml", *flags]
        pipe = subprocess.PIPE
        commands.append(subprocess.Popen(command, env=command_environment, stderr=pipe, text=True))
        return commands[-1]

    yield call
    Path("paused").unlink(missing_ok=True)
    for command in commands:
        command.kill()
        command.wait()


def paused():
    """The ids of the process whose cell has paused, and of its Dask worker."""
    text = until(lambda: Path("paused").exists() and Path("paused").read_text())
    return map(int, text.split())


def ended(command, status=0):
    said = command.communicate(timeout=180)[1]
    assert command.returncode == status, said
    assert "Traceback" not in said
    return said


def states():
    return [cell.state for cell in read_status(Path("out"))]


def test_a_worker_that_joins_late_is_used_and_the_bytes_are_the_same(cluster, start, unbroken):
    cluster.resize(1)
    Path("trap-0").write_text("pause")
    command = start()
    paused()
    cluster.resize(2)
    until(lambda: states() == ["running", "finished", "finished"])
    Path("paused").unlink()
    ended(command)
    assert traces("out") == unbroken
    assert len(worker_ids()) == 2
    assert not any(map(is_alive, worker_ids()))
    until(cluster.is_idle)


@pytest.mark.parametrize("loss", ["machine", "dask worker", "time limit"])
def test_a_lost_workers_cell_goes_on_elsewhere(loss, cluster, start, unbroken):
    cluster.resize(2)
    Path("trap-1").write_text("pause")
    command = start()
    process, dask_worker = paused()
    if loss == "time limit":  # at which a job's every process is asked to end
        os.kill(process, signal.SIGTERM)
    else:
        cluster.remove(dask_worker)
        if loss == "machine":
            os.kill(process, signal.SIGKILL)
        else:  # its process outlives it, and still holds the cell's lock
            until(lambda: states()[0] == "finished")
            time.sleep(2)
    Path("paused").unlink()
    said = ended(command)
    assert "random-seed1 goes on from its last checkpoint" in said
    (resumed,) = json.loads(Path("out/random-seed1/summary.json").read_text())["events"]
    assert resumed["step"] >= (MISHAP_STEP if loss == "time limit" else 192)
    assert traces("out") == unbroken


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_saves_its_cells_and_carries_on(number, cluster, start, unbroken):
    cluster.resize(2)
    Path("trap-0").write_text("pause")
    command = start()
    paused()
    command.send_signal(number)
    time.sleep(3)  # for the word to reach the worker
    Path("paused").unlink()
    ended(command, 75 if number == signal.SIGINT else -number)
    until(lambda: not any(map(is_alive, worker_ids())))
    until(cluster.is_idle)
    assert states()[0] == "stopped"

    result = run(sweep(), executor=cluster.client, report=False)
    assert traces("out") == unbroken
    assert [x["step"] >= 200 for x in result.runs["random-seed0"].summary["events"]] == [True]
    assert cluster.client.status == "running"


def test_an_unreachable_scheduler_is_a_quick_error():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address, started = f"tcp://127.0.0.1:{deaf.getsockname()[1]}", time.monotonic()
        with pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"):
            run(sweep(), executor="dask", scheduler=address)
    assert time.monotonic() - started < 15
    assert not Path("out").exists()


@pytest.mark.parametrize("address", [None, "", " "])
def test_no_cluster_is_started_for_want_of_an_address(address):
    with pytest.raises(InputError, match="starts none"):
        run(sweep(), executor="dask", scheduler=address)
