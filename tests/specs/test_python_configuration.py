"""The contract for Python configurations: defaults, the compile boundary and the flat hierarchy."""

import json
import runpy
from pathlib import Path
from typing import ClassVar

import pytest
from easydict import EasyDict
from experiments import assert_same_run
from main_configs import pair, pipeline

from sealegs import entry
from sealegs.config import Configurable, compile_config, get_instance_cfg, read_config
from sealegs.entry.job import Job
from sealegs.errors import InputError, SealegsWarning

pytestmark = pytest.mark.filterwarnings("error::sealegs.errors.SealegsWarning")
BARE = {"policy": {}}, {"env": {"type": "cartpole"}, "policy": {"type": "dqn"}}


class Part(Configurable):
    config: ClassVar = {"kept": 1, "both": 2, "inner": {"kept": 3, "both": 4}}


def experiment_of(**sections):
    return Job.compile((BARE[0] | sections, BARE[1])).experiment


@pytest.mark.parametrize(
    "slot", ["env", "policy", "reward_model", "buffer", "learner", "collector"]
)
def test_the_three_rules_of_merging_hold_for_each_object_beside_the_others(slot):
    mine = {"both": 5, "mine": 6, "inner": {"both": 7}}
    cfg = compile_config({slot: mine}, **{slot: Part}, save_cfg=False)
    expected = {"kept": 1, "both": 5, "mine": 6, "inner": {"kept": 3, "both": 7}}
    assert cfg[slot] == get_instance_cfg(Part, mine) == expected


@pytest.mark.parametrize(
    "kind", [entry.DQNPolicy, entry.CartPoleEnv, entry.DequeBuffer, entry.RndRewardModel]
)
def test_a_core_class_declares_its_defaults(kind):
    defaults = kind.default_config()
    assert {key: defaults[key] for key in kind.config} == kind.config
    defaults.type = "changed"
    assert kind.default_config().type == kind.config["type"]


def test_a_configuration_is_free_before_the_boundary_and_fixed_after_it():
    main, create = map(EasyDict, pair())
    main.policy.learn.batch_size = 5
    cfg = compile_config(main, create_cfg=create, save_cfg=False)
    main.policy.learn.batch_size = 6
    assert cfg.policy.learn.batch_size == 5
    for frozen in (cfg, cfg.policy.learn, get_instance_cfg(Part).inner):
        with pytest.raises(TypeError, match="frozen"):
            frozen.batch_size = 7
        with pytest.raises(TypeError, match="frozen"):
            frozen["batch_size"] = 7


def test_the_command_line_comes_before_the_boundary():
    job = Job.compile(pair(), ["policy.learn.batch_size=3"], seed=4)
    assert (job.translation.cfg.policy.learn.batch_size, job.translation.cfg.seed) == (3, 4)


@pytest.mark.parametrize("suffix", ["py", "yaml", "json"])
def test_a_file_may_be_python_yaml_or_json(suffix):
    main, create = pair()
    as_json = json.dumps({"main_config": main, "create_config": create})
    source = f"main_config, create_config = {pair()}"
    Path(file := f"config.{suffix}").write_text(source if suffix == "py" else as_json)
    assert read_config(file) == (main, create)


def test_the_saved_files_lie_under_exp_name_and_reproduce_the_experiment():
    first = pipeline(pair(exp_name="one/exp", max_env_step=48, buffer={"replay_buffer_size": 20}))
    assert runpy.run_path("one/exp/total_config.py")["exp_config"] == first.cfg
    saved = runpy.run_path("one/exp/formatted_total_config.py")
    pipeline((saved["main_config"] | {"exp_name": "two/exp"}, saved["create_config"]))
    assert_same_run("one/exp", "two/exp")


def test_create_config_imports_a_type_and_an_entry_of_ones_own_can_do_without():
    Path("my_types.py").write_text(
        "from sealegs.config import POLICY_REGISTRY\nfrom sealegs.entry import DQNPolicy\n"
        "POLICY_REGISTRY.add('far', type('Far', (DQNPolicy,), {'config': {'nstep': 9}}))"
    )
    create = {"policy": {"type": "far", "import_names": ["my_types"]}}
    assert compile_config({"policy": {}}, create_cfg=create, save_cfg=False).policy.nstep == 9
    classes = {"policy": entry.DQNPolicy, "env": entry.CartPoleEnv}
    agent = entry.create_agent(compile_config({"policy": {"nstep": 4}}, **classes))
    assert agent.section.params["n_steps"] == 4


@pytest.mark.parametrize(
    ("flat", "nested"),
    [
        ({"policy": {"batch_size": 5}}, {"learn": {"batch_size": 5}}),
        ({"learner": {"batch_size": 5}}, {"learn": {"batch_size": 5}}),
        ({"collector": {"n_sample": 5}}, {"collect": {"n_sample": 5}}),
        ({"evaluator": {"eval_freq": 5}}, {"eval": {"evaluator": {"eval_freq": 5}}}),
        ({"buffer": {"replay_buffer_size": 5}}, {"replay_buffer_size": 5}),
        (
            {"learner": {"hook": {"load_ckpt_before_run": "earlier"}}},
            {"learn": {"learner": {"hook": {"load_ckpt_before_run": "earlier"}}}},
        ),
    ],
)
def test_the_policys_sections_are_optional(flat, nested):
    assert experiment_of(**flat) == experiment_of(policy=nested) != experiment_of()


def test_a_top_level_buffer_and_reward_model_name_their_types():
    buffer = {"type": "deque", "priority_power_factor": 0.25}
    params = experiment_of(buffer=buffer, reward_model={"type": "rnd"}).algorithm.params
    assert (params.priority_exponent, params.reward_models[0]["name"]) == (0.5, "rnd")


def test_a_top_level_section_is_checked_like_the_one_that_it_stands_for():
    with pytest.raises(InputError, match="Did you mean 'batch_size'"):
        experiment_of(learner={"batch_sise": 5})
    with pytest.raises(InputError, match=r"collector\.n_sample: is 5.*one setting"):
        experiment_of(collector={"n_sample": 5}, policy={"collect": {"n_sample": 6}})
    with pytest.warns(SealegsWarning, match="nothing reads buffer"):
        Job.compile(pair("cartpole", "ppo", buffer={"replay_buffer_size": 5}))


def test_the_cartpole_example_needs_no_more_than_it_says(repository):
    job = Job.compile(repository / "examples/python/cartpole_dqn_config.py")
    experiment = job.experiment
    assert (experiment.rollout.num_envs, experiment.rollout.window_steps) == (8, 8)
    assert (experiment.evaluation.episodes, job.translation.stop_value) == (5, 195)
    assert (experiment.algorithm.params.gamma, experiment.algorithm.params.gradient_steps) == (
        0.97,
        5,
    )
