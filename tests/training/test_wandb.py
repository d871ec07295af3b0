"""Weights & Biases in its offline mode, in which the hook's defaults let it contact nothing."""

import json
import signal
import struct
from pathlib import Path

import pytest
from experiments import SMALL_PPO, experiment
from wandb.proto.wandb_internal_pb2 import Record

from sealegs.records.reading import read_rows, read_trace

BLOCK_BYTES, HEADER_BYTES = 32768, 7


def records(file):
    """A `.wandb` file is a LevelDB log: checksummed pieces of records, in blocks."""
    data, at, record = file.read_bytes(), HEADER_BYTES, b""
    while at < len(data):
        if (left := -at % BLOCK_BYTES) < HEADER_BYTES:
            at += left
        _, length, kind = struct.unpack_from("<IHB", data, at)
        record += data[at + HEADER_BYTES : (at := at + HEADER_BYTES + length)]
        if kind in (1, 4):  # a whole record, or the last piece of one
            yield Record.FromString(record)
            record = b""


def values(items):
    return {x.key or ".".join(x.nested_key): json.loads(x.value_json) for x in items}


def test_after_kills_and_an_extension_the_files_hold_each_step_once(
    sealegs_command, command_environment, monkeypatch, tmp_path
):
    for name in ("CONFIG_DIR", "CACHE_DIR", "DATA_DIR"):
        monkeypatch.setitem(command_environment, f"WANDB_{name}", str(tmp_path / "home"))
    monkeypatch.setitem(command_environment, "WANDB_MODE", "offline")
    monkeypatch.setitem(command_environment, "WANDB_ERROR_REPORTING", "false")
    tracker = {"id": "wandb", "kwargs": {"mode": "offline", "project": "trial"}}
    document = experiment(
        "CartPole-v1",
        None,
        SMALL_PPO,
        steps=512,
        run={"output_dir": "out", "algorithm_id": "mine"},
        checkpoint={"every_steps": 200},
        evaluation={"episodes": 1, "every_steps": 160},
        hooks=[tracker, "hook_plugins:KillOnce"],
    )
    Path("run.json").write_text(json.dumps(document))
    Path("kill-390").touch()
    assert sealegs_command("run", "--config", "run.json").returncode == -signal.SIGKILL
    for steps in (512, 640):
        done = sealegs_command(
            "run", "--config", "run.json", "--set", f"rollout.total_steps={steps}"
        )
        assert done.returncode == 0, done.stderr

        (file,) = Path("out/run/wandb").glob("offline-run-*/*.wandb")
        found = list(records(file))
        rows = [values(x.history.item) for x in found if x.HasField("history")]
        expected = sorted({*range(0, steps + 1, 64), *range(0, steps + 1, 160)})
        assert [row["_step"] for row in rows] == expected

    def curve(tag):
        return [pytest.approx((row["_step"], row[tag])) for row in rows if tag in row]

    updates = read_rows(Path("out/run/updates.jsonl"))
    assert curve("update/entropy") == updates["step", "entropy"].rows()
    evaluations = read_rows(Path("out/run/evaluations.jsonl"))
    assert curve("evaluation/constant") == evaluations["step", "score"].unique().sort("step").rows()
    ended = read_trace(Path("out/run/traces.jsonl"))[:64].filter("terminated")
    assert curve("train/episode_return")[0] == (64, (ended["step"][-1] + 1) / len(ended))

    run = next(x.run for x in found if x.HasField("run"))
    assert (run.project, run.run_group, run.display_name) == ("trial", "mine", "run")
    assert values(run.config.update)["algorithm"]["params"]["hidden_sizes"] == [8]
    assert not any(x.HasField("stats") or x.HasField("environment") for x in found)
