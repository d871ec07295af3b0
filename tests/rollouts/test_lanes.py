"""Trainers that share one vmapped program."""

from functools import partial

import numpy as np
import pytest
from experiments import (
    StopAt,
    assert_same_run,
    experiment,
    final_arrays,
    regime,
    trace_bytes,
    train,
)

from sealegs.errors import RunError
from sealegs.rollouts.lanes import LaneGroup
from sealegs.rollouts.window_programs import VmappedProgram

WIDTH = 3
PPO = {"name": "ppo", "params": {"hidden_sizes": [8], "epochs": 2, "diagnostics_every_steps": None}}
DQN = {"name": "dqn", "params": {"hidden_sizes": [8], "warmup_steps": 64, "buffer_steps": 256}}


def cell(seed, algorithm=PPO, kwargs=None, **sections):
    algorithm = algorithm | {"params": algorithm.get("params", {}) | {"seed": seed}}
    schedule = {"shift_mode": "cyclic", "regimes": [regime("a", 150), regime("b", 110, level=-1.0)]}
    run = {"seed": seed, "name": f"seed{seed}"}
    arguments = "compiled_worlds:Hoarder", kwargs or {"length": 37}, algorithm
    return experiment(*arguments, steps=600, regimes=schedule, run=run, **sections)


def together(documents, folder, stops=()):
    """Train the documents, given by lane. Returns each lane's result, or its error."""
    results = {}

    def run(index, lane):
        hooks = [StopAt(stops[index])] if index in stops else []
        try:
            results[index] = train(documents[index], folder, lane=lane, hooks=hooks)
        except RunError as error:
            results[index] = error

    LaneGroup(WIDTH).run({index: partial(run, index) for index in documents})
    return results


@pytest.fixture
def calls(monkeypatch):
    """The lanes that each vmapped call has served."""
    served, call = [], VmappedProgram.__call__
    monkeypatch.setattr(VmappedProgram, "__call__", lambda x, y: served.append({*y}) or call(x, y))
    return served


@pytest.mark.parametrize(
    "make",
    [partial(cell, evaluation={"episodes": 2}), partial(cell, algorithm=DQN)],
    ids=["ppo, evaluated", "dqn"],
)
def test_a_run_depends_on_neither_the_other_lanes_nor_its_pauses(make, calls):
    cells = {index: make(index) for index in range(WIDTH)}
    together(cells, "whole")
    assert all(len(lanes) == WIDTH for lanes in calls[1:])  # the first may only compile
    assert len({final_arrays(f"whole/seed{x}").__repr__() for x in cells}) == WIDTH

    stopped = together(cells, "cut", stops={0: 64, 1: 333, 2: 200})
    assert [stopped[index].steps for index in cells] == [64, 333, 200]
    together({1: cells[1]}, "cut")
    together({0: cells[0], 1: make(7), 2: cells[2]}, "cut")
    for index in cells:
        assert_same_run(f"whole/seed{index}", f"cut/seed{index}")


def test_a_lane_is_the_run_that_trains_alone_but_for_rounding():
    together({index: cell(index) for index in range(WIDTH)}, "vmapped")
    train(cell(1), "alone")
    assert trace_bytes("vmapped/seed1") == trace_bytes("alone/seed1")
    vmapped, alone = final_arrays("vmapped/seed1"), final_arrays("alone/seed1")
    for name, array in alone.items():
        np.testing.assert_allclose(vmapped[name], array, rtol=1e-3, atol=1e-5, err_msg=name)


def test_lanes_that_fail_leave_the_same_files_and_the_others_go_on():
    """Each episode ends at a step of its own, and may not be reset."""

    def ending(seed):
        algorithm = {"name": "random", "params": {"seed": seed}}
        rollout, run = {"auto_reset": False, "window_steps": 4}, {"seed": seed, "name": f"s{seed}"}
        return experiment("gymnax/CartPole-v1", {}, algorithm, steps=24, rollout=rollout, run=run)

    cells = dict(enumerate(map(ending, (0, 1, 2))))
    results = together(cells, "vmapped")
    assert len({getattr(x, "step", None) for x in results.values()}) == WIDTH
    for index, document in cells.items():
        if isinstance(results[index], RunError):
            with pytest.raises(RunError, match=f"step {results[index].step}: the episode ended"):
                train(document, "alone")
        else:
            train(document, "alone")
        assert_same_run(f"vmapped/s{index}", f"alone/s{index}")


def test_a_program_that_fails_fails_every_lane():
    errors = []

    def program(_):
        raise ZeroDivisionError

    def run(lane):
        with lane.concurrently():
            errors.append(lane.submit("key", program, None, urgent=False).exception())

    LaneGroup(WIDTH).run({0: run, 2: run})
    assert [type(error) for error in errors] == [ZeroDivisionError] * 2
