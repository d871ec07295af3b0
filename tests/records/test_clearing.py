from pathlib import Path

import pytest
from experiments import experiment, train

from sealegs.checkpoint import Checkpoint
from sealegs.errors import InputError
from sealegs.records.directory import clear
from sealegs.records.layout import RunPaths


def files(directory):
    return {x.relative_to(directory).as_posix() for x in Path(directory).rglob("*") if x.is_file()}


@pytest.mark.parametrize("compress", [False, True])
def test_overwriting_with_the_other_compression_leaves_one_trace_rightly_named(compress):
    train(experiment(trace={"compress": not compress}), "out")
    result = train(experiment(steps=64, trace={"compress": compress}), "out", overwrite=True)
    (trace,) = Path("out/run").glob("traces.*")
    assert (trace.suffix == ".gz") == trace.read_bytes().startswith(b"\x1f\x8b") == compress
    assert len(result.trace) == 64


def test_clearing_removes_the_mirror_and_the_best_checkpoint_and_keeps_the_users_files():
    paths = train(experiment(trace={"tensorboard": True}), "out").paths
    Checkpoint(policy=[1]).save(paths.best_checkpoint)
    (paths.directory / "tensorboard/events.out.tfevents.mine").write_text("mine")
    clear(paths)
    assert files("out/run") == {".lock", "summary.json", "tensorboard/events.out.tfevents.mine"}
    assert not paths.best_checkpoint.parent.exists()


def test_a_checkpoint_where_no_run_has_been_is_kept():
    paths = RunPaths.in_directory(Path("out"))
    Checkpoint(policy=[1]).save(paths.best_checkpoint)
    clear(paths)
    assert Checkpoint.read_component(paths.best_checkpoint, "policy") == [1]


def test_another_tools_trace_is_never_left_to_pass_for_a_compressed_runs():
    Path("out/run").mkdir(parents=True)
    Path("out/run/traces.jsonl").write_text("theirs")
    with pytest.raises(InputError, match=r"traces\.jsonl exists"):
        train(experiment(trace={"compress": True}), "out", overwrite=True)
