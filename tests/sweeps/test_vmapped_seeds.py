import json
import signal

import pytest
from experiments import SMALL_PPO, experiment
from vmapped_sweeps import assert_same_cells, finish, interrupt, lanes, summaries

from sealegs.errors import InputError
from sealegs.sweeps.job_queue import JobQueue
from sealegs.sweeps.jobs import Train
from sealegs.sweeps.plan import plan_sweep
from sealegs.sweeps.vmapping import Vmapping


def sweep(seeds=3, device="cpu", **fields):
    params = SMALL_PPO["params"] | {"seed": "${seed}", "diagnostics_every_steps": None}
    algorithm, saves = {"name": "ppo", "params": params}, {"every_steps": 100}
    base = experiment("compiled_worlds:Hoarder", {"length": 37}, algorithm, steps=1000)
    base |= {"checkpoint": saves, "run": {"device": device}}
    return {"base": base, "seeds": list(range(seeds)), "output_dir": "out", **fields}


def jobs(document, cells="*"):
    plan = plan_sweep(document)
    vmapping = Vmapping(plan.cells, document.get("vmap_seeds"))
    return vmapping.grouped([Train(x, None) for x in plan.select(cells)], range(9))


def programs(document, cells="*"):
    return [{x.cell.seed: x.lane for x in job.members} for job in jobs(document, cells)]


def begun(seed, steps=100, **machine):
    paths = plan_sweep(sweep()).cells[seed].paths
    paths.directory.mkdir(parents=True)
    summary = {"format_version": 1, "status": "running", "steps": steps, "total_steps": 1000}
    paths.summary.write_text(json.dumps(summary | {"machine": {"device": "cpu", **machine}}))


def test_seeds_are_vmapped_by_default_on_a_gpu_only():
    assert programs(sweep(2)) == [{0: None}, {1: None}]
    assert programs(sweep(2, "gpu")) == [{0: (0, 2), 1: (1, 2)}]
    assert programs(sweep(2, "gpu", vmap_seeds=1)) == [{0: None}, {1: None}]
    with pytest.raises(InputError, match="vmap_seeds"):
        plan_sweep(sweep(vmap_seeds=0))


def test_programs_are_equally_wide_whichever_cells_are_chosen():
    whole = [{0: (0, 3), 1: (1, 3), 2: (2, 3)}, {3: (0, 3), 4: (1, 3)}]
    assert programs(sweep(5, vmap_seeds=4)) == whole
    assert programs(sweep(5, vmap_seeds=4), [2, 4]) == [{2: (2, 3), 4: (1, 3)}]


def test_a_cell_that_has_begun_keeps_its_lane_unless_that_is_too_wide():
    begun(0, lane=[2, 3])
    begun(1)
    assert programs(sweep(4, vmap_seeds=4)) == [{0: (2, 3)}, {1: None}, {2: (2, 4), 3: (3, 4)}]
    assert programs(sweep(1)) == [{0: (2, 3)}]
    assert programs(sweep(2, vmap_seeds=2)) == [{0: (0, 2)}, {1: None}]


def test_a_program_waits_for_all_of_the_cells_that_it_starts_from():
    families = {"first": {}, "second": {"run": {"start_from": "out/first"}}}
    queue = JobQueue(jobs(sweep(2, vmap_seeds=2, families=families)))
    first = queue.take(None)
    assert queue.take(None) is None
    queue.end(first)
    assert [x.cell.name for x in queue.take(None).members] == ["second-seed0", "second-seed1"]


def test_a_killed_or_stopped_sweep_resumes_exactly_whichever_cells_are_left(command_environment):
    document = sweep(vmap_seeds=3)
    finish(command_environment, document | {"output_dir": "unbroken"})
    assert lanes("unbroken") == [[0, 3], [1, 3], [2, 3]]
    assert interrupt(command_environment, document, "ppo-seed1", 200) == -signal.SIGKILL
    finish(command_environment, sweep(1))
    assert interrupt(command_environment, document, "ppo-seed2", 500, signal.SIGTERM) == 75
    assert [x["status"] for x in summaries("out").values()] == ["finished", "stopped", "stopped"]
    assert "bit for bit" not in finish(command_environment, document).stderr
    assert_same_cells("unbroken", "out")


def test_cells_that_cannot_share_a_program_run_one_by_one(command_environment):
    own_length = {"id": "compiled_worlds:Hoarder", "kwargs": {"length": "${seed}"}}
    tasks = {"gymnasium": {"env": {"id": "worlds:Hoarder"}}, "unlike": {"env": own_length}}
    base = {"algorithm": {"name": "random"}, "rollout": {"total_steps": 8, "auto_reset": True}}
    finish(command_environment, sweep(base=base, tasks=tasks, vmap_seeds=2) | {"seeds": [3, 4]})
    assert lanes("out") == [None] * 4
