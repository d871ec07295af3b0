import json

import numpy as np
import pytest

from sealegs.checkpoint import Checkpoint, CheckpointRotation


@pytest.fixture
def saved(tmp_path, box):
    rotation = CheckpointRotation(tmp_path / "run" / "checkpoints", keep_last=2)
    checkpoint = Checkpoint(policy=box(np.zeros(1000))).register("[red]\x1b", 1)
    return [rotation.save(checkpoint, step=step, metadata={"step": step}) for step in (1, 2)]


def test_inspect_shows_a_runs_newest_checkpoint(sealegs_command, saved):
    shown = sealegs_command("checkpoint", "inspect", "run").stdout
    for text in (saved[1].name, '{"step": 2}', "sealegs.state_dict", "8.1 kB", r"[red]\u001b"):
        assert text in shown
    as_json = sealegs_command("checkpoint", "inspect", saved[0], "--json").stdout
    assert json.loads(as_json) == Checkpoint.manifest(saved[0])


def test_verify_reports_each_checkpoint(sealegs_command, saved, flip_bit):
    assert sealegs_command("checkpoint", "verify", "run/checkpoints").returncode == 0
    flip_bit(next(saved[0].rglob("*.safetensors")))
    done = sealegs_command("checkpoint", "verify", "run")
    assert (done.returncode, done.stdout) == (1, f"ok: {saved[1]}\n")
    assert "0000-policy/state.safetensors does not match its checksum" in done.stderr


@pytest.mark.parametrize("command", ["inspect", "verify"])
def test_a_wrong_path_is_bad_input(sealegs_command, command):
    done = sealegs_command("checkpoint", command, "nowhere")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "There is no checkpoint at" in done.stderr
