"""The two ways in which the command trains a `main_config`."""

import json
import logging
import sys
import warnings
from pathlib import Path

import pytest
from main_configs import pair

from sealegs.cli.app import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs in this process, and returns the exit status with all that was printed."""
    Path("cfg.py").write_text("main_config, create_config = " + repr(pair()))
    logger = logging.getLogger("sealegs")
    for name in ("level", "propagate"):
        monkeypatch.setattr(logger, name, getattr(logger, name))
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)

    def call(line):
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(sys, "argv", ["sealegs", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return call


def saved(directory):
    return json.loads(Path(directory, "config.json").read_text())


def test_run_keeps_to_the_exp_name_as_it_does_for_any_document(command):
    line = "run --config cfg.py --seed 2 --set policy.learning_rate=1e-2"
    assert command(f"{line} --dry-run")[0] == 0
    assert not Path("exp").exists()
    assert command(line)[0] == 0
    params = saved("exp")["algorithm"]["params"]
    assert (params["seed"], params["learning_rate"]) == (2, 0.01)

    assert "Raise max_env_step" in command("run --config exp/formatted_total_config.py")[1]
    for change, message in [
        ("--seed 3", "run.seed: was 2"),
        ("--set env.stop_value=9", "was None"),
    ]:
        status, printed = command(f"{line} {change}")
        assert (status, message in printed) == (2, True)


def test_di_engines_flags_train_each_seed(command):
    status, printed = command("-m serial -c cfg.py -s 4 -s 5 --exp-name out --env-step 1e2")
    assert status == 0
    assert "the best so far" in printed
    for seed in (4, 5):
        config = saved(f"out/seed{seed}")
        assert (config["run"]["seed"], config["rollout"]["total_steps"]) == (seed, 112)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-c cfg.py", "-m serial -c FILE"),
        ("-m serial -c absent.py", "absent.py: cannot be read"),
        ("-m serial_onpolicy -c cfg.py", "dqn is off-policy"),
        ("-m serial -c cfg.py --train-iter 0", "max_train_iter: should be greater than 0"),
        ("-m parallel -c cfg.py", "serial_onpolicy"),
        ("-s 1 run --config cfg.py", "Put options after run"),
        ("run --config cfg.py --set policy.multi_agent=true", "--set: policy.multi_agent"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(command, line, message):
    status, printed = command(line)
    assert (status, message in printed) == (2, True), printed
    assert not Path("exp").exists()
