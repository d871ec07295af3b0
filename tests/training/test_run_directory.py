"""What happens when a run's directory already holds something."""

import errno
import json
import os

import numpy as np
import pytest
from experiments import (
    SMALL_PPO,
    StopAt,
    assert_same_run,
    experiment,
    final_arrays,
    regime,
    train,
)

import sealegs
from sealegs.errors import InputError, RunError
from sealegs.records.row_files import RowFile

DOCUMENT = experiment("CartPole-v1", None, SMALL_PPO, steps=256)


def changed(document, **params):
    return {**document, "algorithm": {"name": "ppo", "params": SMALL_PPO["params"] | params}}


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_finished_run_is_only_reported(tmp_path):
    first = train(DOCUMENT, tmp_path)
    before = contents(tmp_path)
    again = train({**DOCUMENT, "checkpoint": {"keep_last": 5}}, tmp_path)
    assert (first.was_finished, again.was_finished) == (False, True)
    assert again.trace.equals(first.trace)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (changed(DOCUMENT, learning_rate=0.1), r"params\.learning_rate: was 0\.0006, now 0\.1"),
        ({**DOCUMENT, "run": {"seed": 1}}, r"run\.seed: was 0, now 1"),
        (experiment("CartPole-v1", None, SMALL_PPO, steps=192), "cannot be shortened"),
    ],
)
def test_other_settings_are_refused_by_name_and_change_nothing(other, message, tmp_path):
    train(DOCUMENT, tmp_path, hooks=[StopAt(100)])
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        train(other, tmp_path)
    assert contents(tmp_path) == before


def test_an_annealed_run_cannot_be_extended(tmp_path):
    document = changed(DOCUMENT, anneal_learning_rate=True)
    train(document, tmp_path)
    with pytest.raises(InputError, match="annealed over the old length"):
        train({**document, "rollout": {"total_steps": 512, "auto_reset": True}}, tmp_path)


def test_overwriting_removes_only_what_a_run_wrote(tmp_path):
    train(experiment(steps=512, evaluation={"steps": 5}), tmp_path / "used")
    notes = [tmp_path / "used/run/notes.txt", tmp_path / "used/run/checkpoints/mine.txt"]
    for file in notes:
        file.write_text("keep")
    train(DOCUMENT, tmp_path / "used", overwrite=True)
    train(DOCUMENT, tmp_path / "fresh")
    assert_same_run(tmp_path / "used/run", tmp_path / "fresh/run")
    assert [file.read_text() for file in notes] == ["keep", "keep"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_someone_elses_file_is_never_replaced(overwrite, tmp_path):
    (file := tmp_path / "thesis.jsonl").write_text("years of work")
    with pytest.raises(InputError, match=r"thesis\.jsonl exists"):
        train(experiment(run={"trace_path": str(file)}), overwrite=overwrite)
    assert contents(tmp_path) == {file: b"years of work"}


def test_with_a_trace_path_the_other_files_go_beside_it(tmp_path):
    train(experiment(run={"trace_path": "deep/my trace.jsonl", "output_dir": "ignored"}))
    assert (tmp_path / "deep/my trace.jsonl").read_text().count("\n") == 128
    assert (tmp_path / "deep/my trace.jsonl.run/config.json").is_file()
    assert not (tmp_path / "ignored").exists()


def test_awkward_names_stay_inside_the_output_directory_and_apart(tmp_path):
    names = ["../x", "..", "ALE/Pong-v5", "ALE%2FPong-v5", "日本 [1]", "n" * 300, "n" * 301]
    results = [train(experiment(steps=1, run={"name": name}), tmp_path / "out") for name in names]
    assert {x.paths.directory for x in results} == {*(tmp_path / "out").iterdir()}
    assert [x.trace["run_id"].item() for x in results] == names
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_second_writer_is_turned_away_and_the_first_is_unharmed(tmp_path):
    class Rival(StopAt):
        def on_due(self, trainer):
            with pytest.raises(InputError, match="another process is running this run"):
                train(DOCUMENT, tmp_path / "shared", overwrite=True)
            self.step = 0

    train(DOCUMENT, tmp_path / "shared", hooks=[rival := Rival(100)])
    train(DOCUMENT, tmp_path / "alone")
    assert rival.step == 0
    assert_same_run(tmp_path / "shared/run", tmp_path / "alone/run")


def test_a_place_that_cannot_be_written_to_is_named(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match=r"file/run: cannot be written to"):
        train(DOCUMENT, tmp_path / "file")


@pytest.mark.parametrize("call", ["write", "fsync"])
@pytest.mark.parametrize("after", range(4))
def test_after_a_full_disk_the_same_command_carries_on(call, after, tmp_path, monkeypatch):
    document = {**DOCUMENT, "checkpoint": {"every_steps": 64}}
    owner, name = (os, "fsync") if call == "fsync" else (RowFile, "append")
    real, room = getattr(owner, name), iter(range(after * (9 if call == "fsync" else 2)))

    def until_full(target, *arguments):
        if next(room, None) is not None:
            return real(target, *arguments)
        if call == "write":
            target._open().write(b'{"step":1')
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, until_full)
        with pytest.raises(RunError, match=r"(No space left|disk is full).*the same command"):
            train(document, tmp_path / "full")
    train(document, tmp_path / "full")
    train(document, tmp_path / "roomy")
    assert_same_run(tmp_path / "full/run", tmp_path / "roomy/run")


def test_changed_code_needs_leave_and_is_recorded(tmp_path, monkeypatch):
    source = tmp_path / "changing_world.py"
    source.write_text("import worlds\ndef make():\n    return worlds.Gauge()\n")
    monkeypatch.syspath_prepend(tmp_path)
    document = experiment("changing_world:make")
    train(document, "out", hooks=[StopAt(50)])
    source.write_text(source.read_text() + "MENDED = 1\n")
    with pytest.raises(InputError, match=r"changed: changing_world.*--allow-code-change"):
        train(document, "out")
    events = train(document, "out", allow_code_change=True).summary["events"]
    assert [x["modules"] for x in events if x["event"] == "code_changed"] == [["changing_world"]]
    source.write_text(source.read_text() + "AGAIN = 1\n")
    with pytest.raises(InputError, match="code has since changed"):
        train(document, "out", allow_code_change=True)


def test_code_within_a_python_document_counts_too(tmp_path):
    def run_with(function):
        wrapper = f'{{"id": "TransformReward", "kwargs": {{"func": {function}}}}}'
        document = experiment({"id": "worlds:Gauge", "wrappers": ["WRAPPER"]})
        source = f"main_config = {document | {'run': {'output_dir': 'out'}}}"
        (tmp_path / "document.py").write_text(source.replace("'WRAPPER'", wrapper))
        return sealegs.run("document.py")

    assert run_with("lambda reward: reward + 1").trace["reward"][0] == 2
    assert run_with("lambda reward: reward + 1  # the same\n").was_finished
    with pytest.raises(InputError, match=r"kwargs\.func\.<live object>: was"):
        run_with("lambda reward: reward + 2")


@pytest.mark.parametrize("file", ["total_config.py", "formatted_total_config.py"])
def test_either_saved_configuration_reruns_to_the_same_bytes(file, tmp_path):
    label = 'it\'s "10e2"\n"""; raise SystemExit #'
    schedule = {"regimes": [regime(label, 100, gravity=1e-3), regime("no", gravity=20)]}
    (tmp_path / "schedule.json").write_text(json.dumps(schedule))
    section = {"provider": "scheduled", "params": {"schedule": "schedule.json"}}
    train({**DOCUMENT, "regime": section, "run": {"output_dir": "out"}})
    (tmp_path / "schedule.json").unlink()
    first = (tmp_path / "out").rename(tmp_path / "first") / "run"
    again = sealegs.run(first / file)
    assert again.paths.trace.read_bytes() == (first / "traces.jsonl").read_bytes()
    assert again.trace["regime_id"][0] == label


def test_start_from_takes_the_policy_and_leaves_that_run_untouched(tmp_path):
    for seed in (0, 1):
        train({**DOCUMENT, "run": {"seed": seed, "name": f"seed{seed}"}}, tmp_path / "old")
    before = contents(tmp_path / "old")
    start = {"seed": 1, "start_from": str(tmp_path / "old")}
    train(experiment("CartPole-v1", None, SMALL_PPO, steps=10, run=start), tmp_path / "new")
    old, new = (
        {name: x for name, x in final_arrays(path).items() if name.startswith("policy")}
        for path in (tmp_path / "old/seed1", tmp_path / "new/run")
    )
    np.testing.assert_equal(new, old)
    assert contents(tmp_path / "old") == before
    with pytest.raises(InputError, match=r"run\.start_from: .*other spaces"):
        train(experiment("Acrobot-v1", None, SMALL_PPO, run=start))


def test_a_run_is_refused_once_the_policy_that_it_started_from_is_replaced(tmp_path):
    later = experiment(algorithm=SMALL_PPO, run={"start_from": "old/run"})
    train(experiment(algorithm=SMALL_PPO), "old")
    train(later, "new")
    assert train(later, "new").was_finished
    train(experiment(algorithm=SMALL_PPO, run={"seed": 1}), "old", overwrite=True)
    with pytest.raises(InputError, match="old/run now holds another policy"):
        train(later, "new")
    (tmp_path / "old").rename("gone")
    assert train(later, "new").was_finished
