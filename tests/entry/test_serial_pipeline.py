import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from experiments import StopAt, assert_same_run, experiment, regime, train
from main_configs import pair, pipeline

from sealegs.checkpoint import Checkpoint
from sealegs.config import compile_config
from sealegs.entry import serial_pipeline_onpolicy
from sealegs.entry.job import Job
from sealegs.errors import InputError
from sealegs.export.loading import load_bundle
from sealegs.export.writing import export_bundle


def directories():
    return sorted(path.name for path in Path().glob("exp*"))


def test_either_saved_file_reruns_the_run_in_a_directory_of_its_own():
    Path("shifts.yaml").write_text(
        "regimes: [{regime_id: a, duration_steps: 64}, {regime_id: b, length: 1}]"
    )
    sections = {
        "regime": {"provider": "scheduled", "params": {"schedule": "shifts.yaml"}},
        "reward": {"spec": {"name": "twice", "components": [{"type": "env_reward", "weight": 2}]}},
    }
    first = pipeline(pair(**sections, policy={"learning_rate": 0.01}), 5, max_env_step=128)
    Path("shifts.yaml").unlink()
    saved = runpy.run_path("exp/formatted_total_config.py")

    for cfg in ((saved["main_config"], saved["create_config"]), "exp/total_config.py"):
        again = pipeline(cfg)
        assert again.cfg.exp_name != "exp"
        assert_same_run("exp", again.cfg.exp_name)
    trace = first.result.trace
    assert (trace["regime_id"].unique().sort().to_list(), trace["reward"].max()) == (["a", "b"], 2)
    assert len(directories()) == 3


def test_the_seed_moves_both_the_world_and_the_learner():
    one, other = (pipeline(pair(), seed).result for seed in (0, 1))
    assert (other.config.run.seed, other.config.algorithm.params["seed"]) == (1, 1)
    assert not one.trace["action"].equals(other.trace["action"])


def test_it_stops_at_the_stop_value_but_not_before_an_update():
    policy = pipeline(pair(env={"stop_value": 1}))
    assert policy.result.evaluations["score"][0] >= 1
    assert (policy.result.status, policy.result.steps) == ("finished", 32)
    assert pipeline(pair(env={"stop_value": 500})).result.steps == 160


def test_a_run_killed_just_as_it_reached_the_stop_value_goes_no_further():
    pipeline(pair(env={"stop_value": 1}))
    summary = Path("exp/summary.json")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"status": "running"}))
    assert pipeline(pair(env={"stop_value": 1})).result.steps == 32
    assert directories() == ["exp"]


def test_the_best_checkpoint_holds_the_best_policy_and_can_start_a_run_or_be_exported():
    evaluations = pipeline(
        pair(policy={"learning_rate": 0.1}), 1, max_env_step=480
    ).result.evaluations
    best = evaluations.row(evaluations["score"].arg_max(), named=True)
    assert best["score"] > evaluations["score"][0]
    assert Checkpoint.manifest("exp/ckpt/ckpt_best")["metadata"]["step"] == best["step"]

    hook = {"learner": {"hook": {"load_ckpt_before_run": "exp/ckpt/ckpt_best"}}}
    assert pipeline(pair(policy={"learn": hook}), 1).result.evaluations["score"][0] == best["score"]
    export_bundle("exp/ckpt/ckpt_best", "bundle")
    assert load_bundle("bundle").act(np.zeros(4)) in (0, 1)


def test_an_unfinished_run_is_resumed_and_another_configuration_leaves_it_alone():
    pipeline(pair(exp_name="unbroken/exp"))
    pipeline(pair(), hooks=[StopAt(70)])
    assert pipeline(pair(), 1).cfg.exp_name != "exp"
    assert pipeline(pair(env={"stop_value": 1})).cfg.exp_name != "exp"

    assert pipeline(pair()).cfg.exp_name == "exp"
    assert_same_run("unbroken/exp", "exp")
    assert json.loads(Path("exp/summary.json").read_text())["events"][0]["step"] == 70


def test_resume_training_keeps_to_the_directory():
    cfg = pair(policy={"learn": {"resume_training": True}})
    pipeline(cfg)
    assert pipeline(cfg, max_env_step=192).result.summary["events"][0]["step"] == 160
    with pytest.raises(InputError, match=r"run\.seed: was 0, now 1"):
        pipeline(cfg, 1, max_env_step=192)
    assert directories() == ["exp"]


def test_someone_elses_directory_is_left_as_it_is():
    compile_config(pair())
    before = Path("exp/total_config.py").read_text()
    assert pipeline(pair(), 1).cfg.exp_name.startswith("exp_")
    assert Path("exp/total_config.py").read_text() == before


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        (pair(policy={"model": {"obs_shape": 5}}), r"policy\.model\.obs_shape: is 5"),
        (pair(policy={"model": {"action_shape": 3}}), r"policy\.model\.action_shape: is 3"),
        (pair("pendulum", "ppo"), r"policy\.action_space: .* these actions are continuous"),
        (pair("pendulum"), "dqn needs Discrete"),
    ],
)
def test_a_configuration_for_another_environment_is_refused_and_leaves_nothing(cfg, message):
    with pytest.raises(InputError, match=message):
        pipeline(cfg)
    assert directories() == []


def test_an_environment_with_di_engines_interface_is_learnt_and_resumed():
    cfg = pair("tipping", "huber_dqn", env={"tip": 3.0}, policy={"double": True})
    policy = pipeline(cfg)
    trace = policy.result.trace
    assert policy.act(np.ones(1)) == 1
    assert (trace["truncated"].sum(), trace["terminated"].sum()) == (52, 0)
    assert trace["reward"].max() == pytest.approx(3, abs=0.011)
    assert "main_configs" in policy.result.summary["code"]
    pipeline(cfg, hooks=[StopAt(50)])
    assert_same_run("exp", pipeline(cfg).cfg.exp_name)


def test_a_change_to_an_environment_in_the_configuration_itself_is_noticed():
    def run(tip):
        Path("all_in_one.py").write_text(
            "from main_configs import ENV_REGISTRY, Tipping\n"
            "@ENV_REGISTRY.register('inline')\nclass Inline(Tipping):\n"
            f"    def step(self, action): return super().step(action * {tip})\n"
            f"main_config, create_config = {pair('inline', 'dice')}"
        )
        job = Job.compile("all_in_one.py")
        return job.train(job.paths, print).result

    assert [run(1).was_finished, run(1).was_finished] == [False, True]
    with pytest.raises(InputError, match=r"code has since changed: .*Inline"):
        run(2)


@pytest.mark.parametrize("ignore_done", [False, True])
def test_a_gymnasium_class_and_a_policy_of_ones_own(ignore_done):
    cfg = pair("gauge", "dice", env={"level": 4.0}, policy={"ignore_done": ignore_done})
    trace = pipeline(cfg).result.trace
    assert trace["reward"].unique().to_list() == [4]
    assert trace["truncated" if ignore_done else "terminated"].sum() == 32


def test_ppo_reruns_although_its_activation_was_a_live_module():
    import torch

    model = {"activation": torch.nn.Tanh(), "bound_type": "tanh", "actor_head_layer_num": 0}
    policy = {"action_space": "continuous", "model": model, "learn": {"epoch_per_collect": 1}}
    cfg = pair("pendulum", "ppo", policy=policy)
    trained = serial_pipeline_onpolicy(cfg, max_env_step=32)
    assert trained.result.config.algorithm.params["activation"] == "tanh"
    assert abs(trained.act(np.float32([1, 0, 0]))) <= 2
    assert Job.compile("exp/formatted_total_config.py").experiment == trained.result.config
    with pytest.raises(InputError, match="dqn is off-policy"):
        serial_pipeline_onpolicy(pair())


def test_a_model_of_ones_own_is_trained_in_place():
    import torch

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.head = torch.nn.Linear(1, 2)
            self.head.weight.data[:], self.head.bias.data[:] = 0, torch.tensor([0.5, 0])

        def forward(self, x):
            return {"logit": self.head(x)}

    model = Model()
    policy = pipeline(pair("tipping", policy={"learning_rate": 0.1}), model=model)
    scores = policy.result.evaluations["score"]
    assert (scores[0], round(scores[-1])) == (0, 3)
    assert model(torch.ones(1))["logit"].argmax() == 1


def test_a_native_runs_saved_pair_goes_through_the_same_door():
    train(experiment(regimes=[regime("a", level=2.0)], run={"name": "exp"}), ".")
    saved = runpy.run_path("exp/formatted_total_config.py")
    again = pipeline((saved["main_config"], saved["create_config"])).result.paths
    assert again.directory.name != "exp"
    assert again.trace.read_bytes() == Path("exp/traces.jsonl").read_bytes()


def test_the_example_of_the_manual_needs_only_its_import_changed(shared):
    text = (shared / "spec/python-configuration.txt").read_text()
    source = text[text.index("from easydict") : text.index("The entire configuration file")]
    Path("example.py").write_text(source.replace("from ding.entry", "from sealegs.entry"))
    example = Job.compile("example.py", exp_name="runs/cartpole_dqn")
    ours = Job.compile(Path(__file__).parents[2] / "examples/python/cartpole_dqn_config.py")
    assert (example.experiment, example.translation.stop_value) == (ours.experiment, 195)


def test_the_cartpole_example_reaches_its_stop_value(repository):
    policy = pipeline(repository / "examples/python/cartpole_dqn_config.py", max_env_step=50_000)
    scores = policy.result.evaluations["score"]
    assert scores[0] < 100
    assert scores[-1] >= 195
