"""`RunCheckpointer`, `resume_config`, and the values that a training script holds."""

import argparse
import decimal
import fractions
import random
import subprocess
import sys
import time
import types
import uuid
from pathlib import Path

import numpy as np
import polars as pl
import polars.testing
import pytest

from sealegs.checkpoint import (
    Checkpoint,
    CheckpointError,
    DamagedCheckpointError,
    GlobalRNGState,
    RunCheckpointer,
    resume_config,
)


def script(until, resume_path=None, **options):
    random.seed(0)
    state, config = {"draws": []}, {"until": until}
    checkpoint = Checkpoint(rng=GlobalRNGState(), state=state, config=config, replay_buffer=[1])
    run = RunCheckpointer(
        checkpoint, directory="run", interval=3, resume_path=resume_path, **options
    )
    assert run.restore() == (resume_path is not None)
    for step in range(run.step + 1, until + 1):
        state["draws"].append(random.random())
        run.save(step)
    run.save(until, force=True)
    assert config == {"until": until}
    return run, state["draws"]


def test_a_resumed_script_goes_on_as_an_unbroken_one():
    run, _ = script(7, exclude=["replay_buffer"])
    assert [path.name[-1] for path in run.rotation.checkpoints()] == ["6", "7"]
    assert "replay_buffer" not in Checkpoint.manifest(run.rotation.latest())["components"]
    assert run.save(7, force=True) is None
    Path("run").rename("moved")
    run, draws = script(11, "moved")
    assert (run.rotation.directory.name, Path("run").exists()) == ("moved", False)
    assert draws == script(11)[1]


def test_a_damaged_checkpoint_gives_way_only_in_a_rotation(flip_bit):
    latest = script(7)[0].rotation.latest()
    flip_bit(next(latest.glob("*/*-state/value.json")))
    with pytest.raises(DamagedCheckpointError):
        script(9, latest)
    run, draws = script(9, "run")
    assert (run.resume_path.name[-1], draws) == ("6", script(9)[1])


def test_a_component_that_is_not_optional_must_be_there():
    script(3, exclude=["state"])
    with pytest.raises(CheckpointError, match="'state' is missing"):
        script(4, "run")


def test_without_a_directory_nothing_is_saved():
    assert RunCheckpointer(Checkpoint(a=1), directory=None, interval=1).save(5) is None
    assert list(Path().iterdir()) == []


def test_overrides_go_over_the_saved_configuration(caplog):
    pytest.importorskip("omegaconf")
    path = Checkpoint(config={"budget": 1, "loop": {"frames": "${budget}", "lr": 2}}).save("saved")
    overrides = ["budget=5", "+loop.note=a/b", "~loop.lr", "logger@logger=csv", "flag"]
    cfg = resume_config({"budget": 9}, path, overrides=overrides)
    assert dict(cfg.loop) == {"frames": 5, "lr": 2, "note": "a/b"}
    assert len(caplog.records) == 3
    assert resume_config({"budget": 9}, Checkpoint(a=1).save("bare")) == {"budget": 9}


def test_hydras_command_line_gives_the_overrides(command_environment):
    pytest.importorskip("hydra")
    path = Checkpoint(config={"budget": 1, "lr": 2}).save("saved")
    Path("train.py").write_text(
        "import hydra\nfrom sealegs.checkpoint import resume_config\n"
        f"hydra.main(version_base=None)(lambda cfg: print(resume_config(cfg, {str(path)!r})))()"
    )
    command = [sys.executable, "train.py", "+budget=7"]
    printed = subprocess.check_output(command, env=command_environment, text=True)
    assert printed.strip() == "{'budget': 7, 'lr': 2}"


def saved_and_read(value):
    return Checkpoint.read_component(Checkpoint(it=value).save("saved"), "it")


@pytest.mark.parametrize(
    "value",
    [
        argparse.Namespace(lr=1e-3, out=Path("x"), inner=types.SimpleNamespace(sizes=(1, 2))),
        time.localtime(10**9),
        [decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=7)],
    ],
)
def test_values_of_the_standard_library(value):
    assert repr(saved_and_read(value)) == repr(value)


def test_arguments_are_restored_in_place_and_put_back_on_failure():
    path = Checkpoint(args=argparse.Namespace(lr=1), weights=np.zeros(2)).save("saved")
    args = argparse.Namespace(lr=2, extra=3)
    with pytest.raises(CheckpointError):
        Checkpoint(args=args, weights=np.zeros(3)).load(path)
    assert vars(args) == {"lr": 2, "extra": 3}
    Checkpoint(args=args).load(path)
    assert vars(args) == {"lr": 1}


def test_pandas_values():
    pd = pytest.importorskip("pandas")
    times = pd.date_range("2026-10-24 02:30:00.000000001", periods=3, freq="12h", tz="Europe/Oslo")
    columns = {
        "loss": np.float32([1, np.nan, 3]),
        "tag": ["a", None, "c"],
        "count": pd.array([1, None, 2**60 + 1], "Int64"),
        "phase": pd.Categorical(["b", "a", None], ["b", "a"], ordered=True),
        "at": times,
        "took": pd.to_timedelta([1, None, 3], "s"),
        "month": pd.period_range("2026-01", periods=3, freq="M"),
        "bin": pd.cut([1, 2, 3], 2),
        "any": [(1, 2), {"a": 1}, None],
        7: pd.Series(["x", "y", "z"], dtype=object),
    }
    frame = pd.DataFrame(columns)
    frame.attrs["run"] = "a"
    others = [frame.set_index(times), frame.set_index(["tag", "phase"]), frame[["tag", "tag"]]]
    for each in [frame, *others, frame[:0], frame[[]], pd.DataFrame()]:
        back = saved_and_read(each)
        pd.testing.assert_frame_equal(back, each, check_exact=True, check_index_type=True)
        assert back.attrs == each.attrs
    pd.testing.assert_series_equal(saved_and_read(others[0]["loss"]), others[0]["loss"])
    scalars = [times[2], pd.Timestamp("2026-01-01"), pd.Timedelta(1), pd.NaT, pd.NA]
    assert repr(saved_and_read(scalars)) == repr(scalars)


def test_polars_values():
    frame = pl.DataFrame({"a": [1, None], "b": [["x"], []]}, {"a": pl.UInt8, "b": None})
    back = saved_and_read({"frame": frame, "series": frame["a"]})
    polars.testing.assert_frame_equal(back["frame"], frame)
    polars.testing.assert_series_equal(back["series"], frame["a"])
    with pytest.raises(TypeError, match="column of Python objects"):
        saved_and_read(pl.Series([object()], dtype=pl.Object))
