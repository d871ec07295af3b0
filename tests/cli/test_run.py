"""`sealegs run --config`, as a user's shell runs it."""

import json
import signal
import subprocess
import sys
import time

import pytest
from experiments import experiment, regime

from sealegs.training.setup.resolve import compile_experiment

PLUGIN = """\
import worlds
from sealegs.algorithms.random import Random, RandomSettings
from sealegs.config.registry import BACKENDS

BACKENDS.add("coin", Random, RandomSettings)

def make():
    return worlds.Gauge(level=3.0)
"""


def write(tmp_path, document):
    (tmp_path / "my run.json").write_text(json.dumps(document))
    return "my run.json"


def test_the_shipped_example_trains_and_a_second_call_only_reports(
    sealegs_command, repository, tmp_path
):
    shorter = [f"--set=regime.params.schedule.regimes.{n}.duration_steps=500" for n in range(3)]
    example = repository / "examples/cartpole.yaml"
    command = ["run", "--config", example, "--set", "rollout.total_steps=2e3", *shorter]
    first, second = sealegs_command(*command), sealegs_command(*command)
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert "weak_motor_on_jupiter" in first.stdout
    assert "already finished" in second.stderr
    (trace,) = tmp_path.glob("runs/cartpole-*/traces.jsonl")
    assert trace.read_text().count("\n") == 2000


def test_a_plugin_loads_before_the_document_and_labels_stay_text(sealegs_command, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    label = "[red]\x1b[2J日本"
    file = write(tmp_path, experiment("mine:make", None, {"name": "coin"}, regimes=[regime(label)]))
    assert "--plugin" in sealegs_command("run", "--config", file).stderr
    done = sealegs_command("run", "--config", file, "--plugin", "mine.py", "--seed", "4")
    assert r"[red]\x1b[2J日本" in done.stdout
    (summary,) = tmp_path.glob("runs/*/summary.json")
    assert json.loads(summary.read_text())["regimes"][label]["mean_reward"] == 3


def test_an_installed_plugin_needs_no_option(sealegs_command, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (record := tmp_path / "mine-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[sealegs.plugins]\nmine = mine\n")
    file = write(tmp_path, experiment(algorithm={"name": "coin"}))
    assert "name: coin" in sealegs_command("run", "--config", file, "--dry-run").stdout


def test_a_dry_run_prints_a_document_that_means_the_same(sealegs_command, tmp_path):
    document = experiment(
        "CartPole-v1", None, {"name": "ppo"}, regimes=[regime("no", gravity=1e-5)]
    )
    printed = sealegs_command("run", "--config", write(tmp_path, document), "--dry-run").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["my run.json"]
    (tmp_path / "printed.yaml").write_text(printed)
    assert compile_experiment("printed.yaml").to_dict() == compile_experiment(document).to_dict()


@pytest.mark.parametrize(
    ("document", "options", "message"),
    [
        (None, [], "absent.yaml: cannot be read"),
        (experiment("CartPol-v1"), [], "my run.json:1: env.id: unknown environment"),
        (experiment(), ["--plugin", "broken.py"], "failed to load: ZeroDivisionError"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(
    document, options, message, sealegs_command, tmp_path
):
    (tmp_path / "broken.py").write_text("1 / 0")
    file = write(tmp_path, document) if document else "absent.yaml"
    refused = sealegs_command("run", "--config", file, *options)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
    assert message in refused.stderr
    assert not (tmp_path / "runs").exists()


def test_a_failed_run_gets_one_line_and_status_1(sealegs_command, tmp_path):
    file = write(tmp_path, experiment("worlds:Faulty", {"fault": "raise", "at": 5}))
    failed = sealegs_command("run", "--config", file)
    assert failed.returncode == 1
    assert "error: step 5: the environment raised ZeroDivisionError: no stock" in failed.stderr
    assert "Traceback" not in failed.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--config", "my run.json"]])
def test_help_and_document_errors_need_no_jax(arguments, tmp_path):
    write(tmp_path, experiment(algorithm={"name": "ppo", "params": {"epoch": 1}}))
    command = [sys.executable, "-X", "importtime", "-m", "sealegs", *arguments]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "Usage" in answer.stdout or "Did you mean 'epochs'" in answer.stderr
    imported = {line.rpartition("|")[2].strip() for line in answer.stderr.splitlines()}
    assert "typer" in imported
    assert not {"jax", "torch"} & imported


def test_sigterm_gives_status_75_and_a_checkpoint(tmp_path, command_environment):
    file = write(tmp_path, experiment(steps=10**9, run={"output_dir": "out"}))
    command = [sys.executable, "-m", "sealegs", "run", "--config", file]
    with subprocess.Popen(command, env=command_environment, stderr=subprocess.PIPE) as process:
        while not (tmp_path / "out/run/traces.jsonl").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        assert b"the same command carries on" in process.communicate()[1]
    summary = json.loads((tmp_path / "out/run/summary.json").read_text())
    assert (process.returncode, summary["status"]) == (75, "stopped")
    assert (tmp_path / f"out/run/checkpoints/checkpoint-{summary['steps']:012}").is_dir()
