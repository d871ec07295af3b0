import os
from pathlib import Path

import pytest
from sweep_worlds import MISHAP_STEP, STEPS, is_alive, sweep, traces, worker_ids

from sealegs.errors import InputError, RunError
from sealegs.sweeps.directory import claimed_sweep, read_status
from sealegs.sweeps.foreman import Watcher
from sealegs.sweeps.result import SweepFailed
from sealegs.sweeps.running import run


class Starts(Watcher):
    """The step from which each cell that was trained went on."""

    def __init__(self):
        self.steps = {}

    def on_steps(self, cell, step):
        self.steps.setdefault(cell.seed, step)


def carry_on(unbroken):
    starts = Starts()
    run(sweep(), workers=1, report=False, watcher=starts)
    assert traces("out") == unbroken
    return starts.steps


def states():
    return [cell.state for cell in read_status(Path("out"))]


def test_failed_and_killed_cells_are_recorded_while_the_others_finish(
    run_matrix, sealegs_command, unbroken
):
    Path("trap-0").write_text("die")
    Path("trap-1").write_text("raise")
    done = run_matrix(sweep(), "--workers", "1")
    assert done.returncode == 1
    assert "2 of 3 cells failed" in done.stderr
    assert "Traceback" not in done.stderr
    assert "Report: out/report.html" in done.stdout
    status = sealegs_command("status", "out").stdout
    assert "random-seed0: failed: its worker process was killed by SIGKILL" in status
    assert "ZeroDivisionError: no stock" in status
    assert "1 of 3 cells finished" in status
    assert carry_on(unbroken) == {0: 192, 1: 199}  # a cell that raises saves first


@pytest.mark.parametrize("name", ["SIGINT", "SIGUSR1"])
def test_a_signal_saves_the_cells_and_leaves_no_process(name, run_matrix, unbroken):
    Path("trap-1").write_text(name)
    done = run_matrix(sweep(), "--workers", "1")
    assert done.returncode == 75, done.stderr
    assert f"{name} stopped the sweep, with 1 of 3 cells finished" in done.stderr
    assert not any(map(is_alive, worker_ids()))
    assert states() == ["finished", "stopped", "waiting"]
    starts = carry_on(unbroken)
    assert MISHAP_STEP <= starts[1] < STEPS
    assert starts[2] == 0


def test_a_stopped_overwrite_leaves_no_old_run_among_the_new(run_matrix, unbroken):
    old = sweep(families={"random": {"algorithm": {"params": {"seed": 9}}}})
    run(old, workers=1, report=False)
    Path("trap-0").write_text("SIGTERM")
    done = run_matrix(sweep(), "--workers", "1", "--overwrite")
    assert "the same command without --overwrite carries on" in done.stderr
    assert states() == ["stopped", "waiting", "waiting"]
    assert carry_on(unbroken)[0] >= MISHAP_STEP


def test_a_second_command_is_turned_away(run_matrix):
    with claimed_sweep(Path("out")):
        done = run_matrix(sweep())
    assert done.returncode == 2
    assert "another command is running this sweep" in done.stderr
    assert not traces("out")


def test_a_full_disk_fails_each_cell_and_loses_nothing(run_matrix, unbroken):
    done = run_matrix(sweep(), "--workers", "1", file_bytes=30_000)
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert states() == ["failed"] * 3
    assert min(carry_on(unbroken).values()) > 0


@pytest.mark.parametrize("obstacle", ["file", "mode"])
def test_a_directory_that_cannot_be_written_is_refused(obstacle):
    if obstacle == "file":
        Path("out").write_text("mine")
    elif os.geteuid() == 0:
        pytest.skip("no mode keeps the superuser out")
    else:
        Path("out").mkdir(mode=0o555)
    with pytest.raises(InputError, match="out: cannot be written to"):
        run(sweep())


def test_a_report_that_cannot_be_written_is_no_fault_of_the_cells():
    Path("out/report.html").mkdir(parents=True)
    with pytest.raises(RunError, match=r"finished and saved, but there is no report: out/report"):
        run(sweep([0]))
    assert states() == ["finished"]


def test_a_plugin_that_raises_in_a_worker_is_named(run_matrix):
    Path("fussy.py").write_text("import sys\nif 'jax' in sys.modules: raise OSError('no licence')")
    done = run_matrix(sweep([0]), "--plugin", "fussy.py")
    assert done.returncode == 2
    assert "fussy.py failed to load: OSError: no licence" in done.stderr
    assert not Path("out").exists()


def test_a_constructor_that_raises_for_one_seed_fails_that_cell_alone():
    picky = {"env": {"id": "sweep_worlds:not_for_zero"}}
    with pytest.raises(SweepFailed, match=r"f-seed0: .*ZeroDivisionError") as failure:
        run(sweep([0, 1], families={"f": picky}), workers=1, report=False)
    assert list(failure.value.result.runs) == ["f-seed1"]
    assert states() == ["failed", "finished"]


def test_status_refuses_a_directory_with_no_sweep():
    with pytest.raises(InputError, match="holds no sweep or run"):
        read_status(Path())


def test_an_overwrite_that_cannot_be_built_removes_nothing():
    run(sweep([0], families={"f": {}}), workers=1, report=False)
    before, picky = traces("out"), {"env": {"id": "sweep_worlds:not_for_zero"}}
    with pytest.raises(InputError, match=r"ZeroDivisionError.*family f"):
        run(sweep([0], families={"f": picky}), workers=1, overwrite=True)
    assert traces("out") == before
    assert states() == ["finished"]
