import json
import subprocess
import sys
from pathlib import Path

import pytest
from sweep_worlds import sweep

from sealegs.config.schemas.sweep import SweepConfig
from sealegs.errors import InputError
from sealegs.sweeps.job_queue import JobQueue
from sealegs.sweeps.jobs import Train
from sealegs.sweeps.plan import plan_sweep
from sealegs.training.setup.resolve import compile_experiment

TWO = {"a": {}, "a-b": {}}


def experiments(plan):
    return [cell.experiment() for cell in plan.cells]


def test_the_mistakes_of_every_family_are_reported_together():
    families = {
        "fine": {},
        "typo": {"algorithm": {"name": "ppo", "params": {"epoch": 1}}},
        "unknown": {"algorithm": {"name": "pppo"}},
    }
    with pytest.raises(InputError) as refusal:
        plan_sweep(sweep(families=families))
    typo, unknown = str(refusal.value).splitlines()
    assert "Did you mean 'epochs'? (family typo)" in typo
    assert "Did you mean 'ppo'?" in unknown


def test_a_mistake_of_one_seed_alone_is_found():
    with pytest.raises(InputError, match=r"rollout\.window_steps"):
        plan_sweep(sweep([1, 0], families={"f": {"rollout": {"window_steps": "${seed}"}}}))


def test_cells_may_not_share_a_trace_path():
    with pytest.raises(InputError, match="f-seed0 and f-seed1 would both write"):
        plan_sweep(sweep(families={"f": {"run": {"trace_path": "one.jsonl"}}}))


def test_awkward_names_stay_inside_the_directory_and_apart():
    names = ["ALE/Pong-v5", "ALE%2FPong-v5", "../x", "/etc", "a[1]", "x" * 300, "x" * 301]
    plan = plan_sweep(sweep([0], families={name: {} for name in names}))
    folders = {cell.paths.directory.resolve() for cell in plan.cells}
    assert len(folders) == len(names)
    assert {folder.parent for folder in folders} == {Path("out").resolve()}


def test_set_changes_the_sweep_or_every_cell():
    families = {"f": {"rollout": {"total_steps": 64}}}
    plan = plan_sweep(sweep(families=families), ["seeds=[5, 6]", "rollout.total_steps=32"])
    assert [(cell.name, cell.total_steps) for cell in plan.cells] == [
        ("f-seed5", 32),
        ("f-seed6", 32),
    ]
    assert [cell.seed for cell in plan_sweep(sweep(), seed=8).cells] == [8]


def test_a_schedule_is_found_beside_the_sweep():
    Path("study").mkdir()
    Path("study/shifts.yaml").write_text("regimes: [{regime_id: calm}]")
    regime = {"provider": "scheduled", "params": {"schedule": "shifts.yaml"}}
    Path("study/s.yaml").write_text(json.dumps(sweep(families={"f": {"regime": regime}})))
    first, *others = experiments(plan_sweep("study/s.yaml"))
    assert first.regime.params["schedule"]["regimes"][0]["regime_id"] == "calm"
    assert [x.regime for x in others] == [first.regime] * 2


@pytest.mark.parametrize(
    ("level", "more", "distinct"),
    [(1, {}, 1), ("${seed}", {}, 3), (1, {"shuffle": {"seed": "${seed}"}}, 3)],
)
def test_a_schedule_is_held_once_unless_the_seed_changes_it(level, more, distinct):
    regimes = [{"regime_id": f"r{n}", "duration_steps": 4, "level": level} for n in range(200)]
    regime = {"provider": "scheduled", "params": {"schedule": {"regimes": regimes, **more}}}
    config = SweepConfig.from_dict(sweep(families={"f": {"regime": regime}}))
    plan = plan_sweep(config)
    assert experiments(plan) == list(map(compile_experiment, config.expand()))
    assert sum(b"r199" in cell.packed for cell in plan.cells) == distinct


def test_the_default_directory_stays_as_a_sweep_grows():
    def place(document, *assignments):
        return plan_sweep(document, assignments, default_name="s").directory

    small = sweep([0], None)
    assert place(small).parent == Path("runs")
    assert place(small) == place(sweep([0, 1], None, families=TWO), "rollout.total_steps=512")
    assert place(small) != place(small, "rollout.window_steps=8")


@pytest.mark.parametrize(
    ("choice", "indices"),
    [(0, [0]), (["4", "a-seed1"], [1, 4]), ("a", [0, 1, 2]), ("*-seed2", [2, 5])],
)
def test_cells_are_chosen_by_position_name_family_or_pattern(choice, indices):
    assert [cell.index for cell in plan_sweep(sweep(families=TWO)).select(choice)] == indices


@pytest.mark.parametrize(("choice", "advice"), [(6, "0 to 5"), ("a-sed1", "mean 'a-seed1'")])
def test_a_cell_that_is_not_there_is_refused(choice, advice):
    with pytest.raises(InputError, match=advice):
        plan_sweep(sweep(families=TWO)).select(choice)


def backlog_of(families):
    return JobQueue(Train(cell, {}) for cell in plan_sweep(sweep(families=families)).cells)


def test_families_run_in_order_whatever_a_worker_did_last():
    queue = backlog_of(TWO)
    taken = [queue.take(variant) for variant in (1, None, 1, 0)]
    queue.retry(taken[2])
    taken += [queue.take(1) for _ in range(3)]
    assert [job.cell.index for job in taken] == [0, 1, 2, 3, 2, 4, 5]
    assert not queue


def test_within_a_family_workers_keep_to_their_own_tasks_and_then_help():
    queue = JobQueue(Train(cell, {}) for cell in plan_sweep(sweep(tasks=["a", "b"])).cells)
    taken = [queue.take(variant).cell.index for variant in (None, None, 0, 0, 0, 1)]
    assert taken == [0, 3, 1, 2, 4, 5]


def test_a_cell_waits_for_the_one_that_it_starts_from():
    queue = backlog_of({"late": {"run": {"start_from": "out/early"}}, "early": {}})
    early = [queue.take(None) for _ in range(3)]
    assert [job.cell.family for job in early] == ["early"] * 3
    assert queue.take(None) is None
    queue.end(early[0])
    assert queue.take(None).cell.name == "late-seed0"


def test_a_dry_run_lists_the_cells_without_jax_and_writes_nothing():
    Path("s.yaml").write_text(json.dumps(sweep([0, 1])))
    script = "import sys; sys.modules['jax'] = None; from sealegs.cli.app import main; main()"
    command = [sys.executable, "-c", script, "run", "--matrix", "s.yaml", "--dry-run"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    listed = [line.split()[:2] for line in done.stdout.splitlines()]
    assert listed == [["0", "random-seed0"], ["1", "random-seed1"]]
    assert "2 cells would take 512 steps, and about" in done.stderr
    assert list(Path().iterdir()) == [Path("s.yaml")]


@pytest.mark.parametrize("shuffle", ["", "shuffle: {seed: '${seed}'}"])
def test_every_seed_finds_a_csv_file_beside_its_schedule_in_another_folder(shuffle):
    Path("data").mkdir()
    Path("data/days.csv").write_text("level\n1\n2\n3\n4\n5\n")
    Path("data/days.yaml").write_text(f"csv: {{path: days.csv, steps_per_row: 8}}\n{shuffle}")
    regime = {"provider": "scheduled", "params": {"schedule": "data/days.yaml"}}
    cells = experiments(plan_sweep(sweep([0, 1], families={"f": {"regime": regime}})))
    first, second = ([x.level for x in cell.regime.params["schedule"].regimes] for cell in cells)
    assert sorted(first) == sorted(second) == [1, 2, 3, 4, 5]
    assert (first != second) == bool(shuffle)
