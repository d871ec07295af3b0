import os

import numpy as np
import pytest

from sealegs.checkpoint import (
    Checkpoint,
    CheckpointError,
    CheckpointRotation,
    DamagedCheckpointError,
    resolve_checkpoint_path,
)


def save(rotation, *steps, container="directory", **metadata):
    for step in steps:
        path = rotation.save(Checkpoint(step=step, format=container), step=step, metadata=metadata)
    return path


def steps(rotation):
    return [Checkpoint.read_component(path, "step") for path in rotation.checkpoints()]


def test_the_highest_steps_are_kept(tmp_path, container):
    rotation = CheckpointRotation(tmp_path / "new" / "folder", keep_last=2)
    assert (rotation.checkpoints(), rotation.latest(), rotation.prune()) == ((), None, ())
    last = save(rotation, 9, np.int64(10), 10**13, container=container)
    assert steps(rotation) == [10, 10**13]
    assert rotation.latest() == last == resolve_checkpoint_path(rotation.directory)
    assert resolve_checkpoint_path(last) == last


def test_what_was_just_saved_is_never_pruned(tmp_path):
    rotation = CheckpointRotation(tmp_path, keep_last=2)
    save(rotation, 100, 200, 50)
    assert steps(rotation) == [50, 100, 200]


def test_saving_a_step_again_replaces_it_in_either_container(tmp_path):
    rotation = CheckpointRotation(tmp_path, keep_last=3)
    for container in ("directory", "directory", "archive", "archive", "directory"):
        path = save(rotation, 5, container=container)
        assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("mode", "best"), [("max", 2), ("min", 3)])
def test_the_best_is_kept_and_a_nan_is_saved_but_never_best(tmp_path, mode, best):
    rotation = CheckpointRotation(tmp_path, keep_last=1, keep_best=("score", mode))
    for step, score in enumerate([float("nan"), 9, np.array([9.0]), 1, 5, float("nan")]):
        save(rotation, step, score=score)
    assert steps(rotation) == [best, 5]
    assert rotation.best() == rotation.checkpoints()[0]
    with pytest.raises(KeyError, match="Did you mean 'scores'"):
        save(rotation, 9, scores=1)


@pytest.mark.parametrize("file", ["value.json", "manifest.json"])
def test_a_damaged_newest_falls_back_with_a_message(tmp_path, caplog, file):
    rotation = CheckpointRotation(tmp_path, keep_last=3)
    older, newest = save(rotation, 1), save(rotation, 2)
    os.truncate(next(newest.rglob(file)), 0)
    result = rotation.load_latest(Checkpoint(step=0))
    assert (result.values, result.path) == ({"step": 1}, older)
    assert f"{newest} is damaged" in caplog.text
    os.truncate(next(older.rglob(file)), 0)
    with pytest.raises(DamagedCheckpointError, match=r"No checkpoint in .* can be loaded"):
        rotation.load_latest(Checkpoint(step=0))
    rotation.remove(newest)
    assert rotation.checkpoints() == (older,)


def test_an_incompatible_newest_is_an_error_and_not_a_reason_to_go_back(tmp_path):
    rotation = CheckpointRotation(tmp_path, keep_last=2)
    rotation.save(Checkpoint(other=1), step=1)
    save(rotation, 2)
    with pytest.raises(CheckpointError, match="'other' is missing"):
        rotation.load_latest(Checkpoint(other=0))


def test_an_unreadable_checkpoint_takes_no_good_ones_place(tmp_path):
    rotation = CheckpointRotation(tmp_path, keep_last=2)
    (save(rotation, 1, 2) / "manifest.json").unlink()
    save(rotation, 3)
    assert [path.name[-1] for path in rotation.checkpoints()] == ["1", "2", "3"]
    save(rotation, 4)
    assert steps(rotation) == [3, 4]


def test_an_empty_rotation_has_nothing_to_load(tmp_path):
    with pytest.raises(FileNotFoundError, match="no checkpoint in"):
        CheckpointRotation(tmp_path, keep_last=1).load_latest(Checkpoint())


def test_only_its_own_checkpoints_are_ever_deleted(tmp_path, container):
    (tmp_path / "checkpoint-1").mkdir()
    (tmp_path / "checkpoint-1" / "weights.bin").write_text("mine")
    (tmp_path / "checkpoint-2.zip").write_text("mine")
    (tmp_path / ".checkpoint-3.swp").write_text("mine")
    (tmp_path / "checkpoint-4").symlink_to(Checkpoint(step=4).save(tmp_path / "keepsake"))
    save(CheckpointRotation(tmp_path, keep_last=1, prefix="checkpoint-best"), 1)
    others = sorted(tmp_path.rglob("*"))

    rotation = CheckpointRotation(tmp_path, keep_last=1)
    save(rotation, 5, 6, container=container)
    for name in ("checkpoint-1", "checkpoint-2.zip", "checkpoint-4", "keepsake"):
        with pytest.raises(CheckpointError, match="is not a checkpoint"):
            rotation.remove(tmp_path / name)
    (tmp_path / ".checkpoint-000000000007.sealegs-0123456789abcdef").mkdir()
    rotation.clear()
    assert sorted(tmp_path.rglob("*")) == others


def test_pruning_keeps_a_file_that_someone_put_in_a_checkpoint(tmp_path):
    rotation = CheckpointRotation(tmp_path, keep_last=1)
    notes = save(rotation, 1) / "notes.txt"
    notes.write_text("mine")
    (save(rotation, 2) / ".DS_Store").touch()
    last = save(rotation, 3)
    assert (list(notes.parent.iterdir()), sorted(tmp_path.iterdir())) == (
        [notes],
        [notes.parent, last],
    )


@pytest.mark.parametrize(
    "arguments",
    [{"keep_last": 0}, {"keep_last": True}, {"keep_best": ("a", "high")}, {"prefix": "../a"}],
)
def test_bad_settings_are_refused(tmp_path, arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        CheckpointRotation(tmp_path, **{"keep_last": 1} | arguments)
