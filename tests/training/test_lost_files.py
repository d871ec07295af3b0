"""A run whose files were cut, altered or deleted is never taken for whole, or trained over."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from commands import invoke
from experiments import SMALL_PPO, StopAt, assert_same_run, experiment, train

import sealegs
from sealegs.checkpoint import Checkpoint
from sealegs.errors import InputError

RUN = Path("out/run")
TRACE = RUN / "traces.jsonl"


def document(steps=640, **sections):
    return experiment("CartPole-v1", None, SMALL_PPO, steps=steps, **sections)


def contents(folder):
    files = (x for x in Path(folder).rglob("*") if x.is_file())
    return {x.relative_to(folder): x.read_bytes() for x in files}


def cut(path, lines=300):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:lines]))


def alter(path):
    path.write_bytes(path.read_bytes().replace(b'"reward":1.0', b'"reward":9.0', 1))


HARMS = {
    "cut": (lambda: cut(TRACE), "damaged"),
    "emptied": (lambda: cut(TRACE, 0), "damaged"),
    "altered": (lambda: alter(TRACE), "damaged"),
    "deleted": (TRACE.unlink, "missing"),
    "updates deleted": ((RUN / "updates.jsonl").unlink, "damaged"),
}


@pytest.mark.parametrize("every_steps", [None, 128])
@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_run_is_shown_as_such_and_rebuilt(harm, every_steps):
    run = document(checkpoint={"every_steps": every_steps, "keep_last": 4})
    train(run, "whole")
    train(run, "out")
    do_harm, state = HARMS[harm]
    do_harm()
    before = contents(RUN)
    assert f"run: {state}: " in invoke("status", RUN)
    assert invoke("status", RUN, "--pending") == "run\n"

    assert not train(run, "out").was_finished
    assert_same_run("whole/run", RUN)
    kept = contents(RUN / "before-rebuild-1")
    assert {*kept} >= {x for x in before if x.suffix in (".jsonl", ".safetensors")}
    assert all(before[name] == data for name, data in kept.items())
    assert train(run, "out").was_finished


@pytest.mark.parametrize("level", ["steps", "windows"])
def test_a_run_whose_summary_has_no_hashes_is_checked_by_its_steps(level):
    run = document(trace={"level": level})
    summary = train(run, "out").paths.summary
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"rows": None}))
    whole = TRACE.read_bytes()
    assert train(run, "out").was_finished
    cut(TRACE, 5)
    assert "damaged" in invoke("status", RUN)
    train(run, "out")
    assert TRACE.read_bytes() == whole


def test_a_trace_that_was_compressed_afterwards_is_whole():
    train(document(), "out")
    TRACE.with_suffix(".jsonl.gz").write_bytes(gzip.compress(TRACE.read_bytes()))
    TRACE.unlink()
    assert "1 of 1 cells finished" in invoke("status", RUN)


def test_an_unfinished_run_is_not_resumed_over_altered_rows():
    train(document(), "whole")
    train(document(), "out", hooks=[StopAt(320)])
    alter(TRACE)
    train(document(), "out")
    assert_same_run("whole/run", RUN)
    assert (RUN / "before-rebuild-1/checkpoints/checkpoint-000000000320").exists()


@pytest.mark.parametrize("lost", ["checkpoints", "checkpoints/checkpoint-000000000128"])
def test_a_finished_run_without_its_checkpoint_is_reported_and_gives_no_policy(lost):
    Path("run.json").write_text(json.dumps(document(128, run={"output_dir": "out"})))
    sealegs.run("run.json")
    shutil.rmtree(RUN / lost)
    before = contents(RUN)
    with pytest.raises(InputError, match="no longer holds this run's checkpoint at step 128"):
        train(document(256), "out")
    with pytest.raises(InputError, match="no checkpoint from the end"):
        train(document(run={"start_from": str(RUN)}))
    with sealegs.Trainer("run.json") as trainer:
        assert trainer.train().was_finished
        with pytest.raises(InputError, match="final policy"):
            _ = trainer.agent.state
    invoke("run", "--config", "run.json")
    assert contents(RUN) == before


def test_a_stopped_run_without_checkpoints_is_refused():
    train(document(), "out", hooks=[StopAt(128)])
    shutil.rmtree(RUN / "checkpoints")
    with pytest.raises(InputError, match="no longer holds"):
        train(document(), "out")


def test_checkpoints_that_no_summary_accounts_for_are_kept():
    Checkpoint(mine=[1]).save(RUN / "checkpoints/checkpoint-000000000500")
    for overwrite in (False, True):
        with pytest.raises(InputError, match="does not show that a run wrote it"):
            train(document(), "out", overwrite=overwrite)


def test_overwriting_keeps_the_users_file_at_the_traces_path():
    run = experiment(run={"trace_path": "rows.jsonl"})
    train(run)
    Path("rows.jsonl").write_text("my notes\n")
    with pytest.raises(InputError, match="does not hold a run's rows"):
        train(run, overwrite=True)
    assert Path("rows.jsonl").read_text() == "my notes\n"


def test_overwriting_keeps_the_users_compressed_copy():
    train(experiment(), "out")
    (copy := RUN / "traces.jsonl.gz").write_bytes(gzip.compress(TRACE.read_bytes()))
    train(experiment(), "out", overwrite=True)
    assert copy.exists()


def test_the_users_file_as_save_trainer_file_costs_neither_it_nor_the_run():
    train(experiment(), "out")
    Path("notes.txt").write_text("mine")
    before = contents(".")
    for overwrite in (False, True):
        with pytest.raises(InputError, match=r"notes\.txt"):
            train(experiment(steps=256), "out", save_trainer_file="notes.txt", overwrite=overwrite)
    assert contents(".") == before


def test_a_new_run_directory_does_not_replace_the_run_in_save_trainer_file():
    train(experiment(), save_trainer_file="saved")
    before = contents("saved")
    with pytest.raises(InputError, match="saved holds a run"):
        train(experiment(steps=256), "out", save_trainer_file="saved")
    assert contents("saved") == before


def test_save_trainer_needs_a_place():
    with sealegs.PPOTrainer("CartPole-v1") as trainer, pytest.raises(InputError, match="nowhere"):
        trainer.save_trainer()


@pytest.mark.parametrize("in_directory", [False, True])
def test_save_trainer_never_replaces_a_run_by_an_untrained_one(in_directory):
    run = experiment(run={"output_dir": "out"} if in_directory else {})
    options = {} if in_directory else {"save_trainer_file": "out"}
    for _ in range(2):
        with sealegs.Trainer(run, **options) as trainer:
            trainer.train()
            trainer.save_trainer()
    before = contents("out")
    with sealegs.Trainer(run, **options) as trainer, pytest.raises(InputError, match="train"):
        trainer.save_trainer()
    assert contents("out") == before
    if in_directory:
        assert train(run).was_finished
    longer = train(run | {"rollout": run["rollout"] | {"total_steps": 192}}, **options)
    assert longer.summary["events"][-1] == {"event": "resumed", "step": 128}
