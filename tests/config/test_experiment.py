"""The experiment document: its defaults, its errors, and the compile boundary."""

import sys

import pytest
from pydantic import ValidationError

from sealegs import ExperimentConfig
from sealegs.errors import InputError
from sealegs.training.setup.resolve import compile_experiment

LEAST = {"env": {"id": "CartPole-v1"}, "algorithm": {"name": "ppo"}}


def written(tmp_path, text):
    file = tmp_path / "a.yaml"
    file.write_text("env: {id: CartPole-v1}\n" + text)
    return file


def test_the_defaults():
    config = ExperimentConfig.from_dict(LEAST)
    rollout, run = config.rollout, config.run
    assert (rollout.window_steps, rollout.total_steps, rollout.auto_reset) == (64, 1024, False)
    assert (config.regime.provider, config.reward, config.algorithm.policy) == (
        "constant",
        None,
        None,
    )
    assert (run.name, run.algorithm_id, run.seed, run.output_dir) == ("run", "ppo", None, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"a\.yaml:1: algorithm: is required"),
        ("algorithm: ppo", r"a\.yaml:2: algorithm: expected a mapping"),
        ("algorithm: {name: pp0}", r"a\.yaml:2: algorithm\.name: .*Did you mean 'ppo'"),
        ("algorithm:\n  name: ppo\n  parms: {}", r"a\.yaml:4: algorithm\.parms: .*'params'"),
        (
            "algorithm:\n  name: ppo\n  params:\n    learning_rat: 1",
            r"a\.yaml:5: algorithm\.params\.learning_rat: .*'learning_rate'",
        ),
        ("algorithm: {name: ppo, params: {gamma: 2}}", r"params\.gamma: .*or equal to 1, got 2"),
        ("algorithm: {name: ppo}\ntotal_steps: 5", r"a\.yaml:3: .*rollout\.total_steps\?"),
        ("algorithm: {name: ppo}\nseeds: [1]", "run it with --matrix"),
        ("algorithm: {name: ppo}\nreward:", r"a\.yaml:3: reward\.spec: is required"),
        ("algorithm: {name: ppo}\nrollout: {window_steps: 0}", "greater than 0"),
        ("algorithm: {name: ppo}\nrollout: {num_envs: 3}", r"rollout\.window_steps: .*multiple"),
        ("algorithm: {name: ppo}\nregime: {provider: schedule}", "Did you mean 'scheduled'"),
        (
            "algorithm: {name: ppo}\nregime: {provider: scheduled, params: {schedule: gone.yaml}}",
            r"regime\.params\.schedule: no such file",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compile_experiment(written(tmp_path, text))


def test_several_mistakes_are_named_together():
    with pytest.raises(InputError, match=r"(?s)rollout\.total_steps.*run\.seed"):
        compile_experiment({**LEAST, "rollout": {"total_steps": -1}, "run": {"seed": "x"}})


def test_the_command_line_outranks_the_document_which_outranks_the_defaults(tmp_path):
    file = written(tmp_path, "algorithm: {name: ppo, params: {epochs: 2, gamma: 0.5}}")
    assignments = ["algorithm.params.epochs=7", "env.kwargs.sizes=[1, 2]", "run.name=no"]
    config = compile_experiment(file, assignments, seed=5)
    params = config.algorithm.params
    assert (params["epochs"], params["gamma"], params["clip_ratio"]) == (7, 0.5, 0.2)
    assert (config.env.kwargs["sizes"], config.run.name, config.run.seed) == ([1, 2], "no", 5)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("rollout.total_steps", "write it as section.key=VALUE"),
        ("rollout.total_step=5", r"--set: rollout\.total_step: .*'total_steps'"),
        ("env.id.deeper=5", "has no settings inside it"),
    ],
)
def test_a_bad_assignment_is_blamed_on_the_command_line(assignment, message):
    with pytest.raises(InputError, match=message):
        compile_experiment(LEAST, [assignment])


def test_the_result_is_frozen_at_every_depth_and_shares_nothing_with_its_input():
    kwargs = {"deep": {"sizes": [1]}}
    config = compile_experiment({**LEAST, "env": {"id": "CartPole-v1", "kwargs": kwargs}})
    kwargs["deep"]["sizes"].append(2)
    assert config.env.kwargs == {"deep": {"sizes": [1]}}
    with pytest.raises(ValidationError, match="frozen"):
        config.rollout.total_steps = 5
    with pytest.raises(TypeError):
        config.env.kwargs["deep"]["other"] = 1
    with pytest.raises(TypeError):
        config.env.kwargs["deep"]["sizes"].append(3)


def test_factories_are_not_imported_until_the_run_is_built(tmp_path, monkeypatch):
    (tmp_path / "explosive.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    algorithm = {"name": "ppo", "policy": {"id": "explosive:network"}}
    compile_experiment({"env": {"id": "explosive:world"}, "algorithm": algorithm})
    assert "explosive" not in sys.modules


def test_an_input_is_found_beside_the_document_before_the_working_directory(tmp_path):
    (folder := tmp_path / "study").mkdir()
    text = "algorithm: {name: ppo}\nregime: {provider: scheduled, params: {schedule: s.yaml}}"
    labels = []
    for place in (tmp_path, folder):
        (place / "s.yaml").write_text(f"regimes: [{{regime_id: {place.name}}}]")
        schedule = compile_experiment(written(folder, text)).regime.params["schedule"]
        labels.append(schedule["regimes"][0]["regime_id"])
    assert labels == [tmp_path.name, "study"]


def test_a_factory_that_exits_is_an_error_and_not_a_success():
    from sealegs.config.factories import call_factory

    with pytest.raises(InputError, match="raised SystemExit: 0"):
        call_factory("sys:exit", {}, 0)
