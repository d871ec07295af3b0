"""Each key of a `main_config` is honoured, refused by name, or listed."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from main_configs import pair

from sealegs.config import POLICY_REGISTRY
from sealegs.config.documents import Document
from sealegs.config.python.defaults import merge
from sealegs.config.registry import BACKENDS
from sealegs.entry import AdvancedReplayBuffer, DQNPolicy, PendulumEnv, PPOPolicy, SACPolicy
from sealegs.entry.job import Job
from sealegs.errors import InputError, SealegsWarning

pytestmark = pytest.mark.filterwarnings("error::sealegs.errors.SealegsWarning")


def translated(*arguments, **changes):
    return Job.compile(pair(*arguments, **changes)).experiment


def nested(path, value):
    document = Document({})
    document.put(tuple(path.split(".")), Document(value))
    return document.data


def test_dqn_gets_di_engines_learner():
    types = {"env": {"type": "cartpole"}, "policy": {"type": "dqn"}}
    experiment = Job.compile(({"env": {"collector_env_num": 10}}, types), seed=3).experiment
    expected = {
        "seed": 3,
        "shared_sizes": [128, 128, 64],
        "hidden_sizes": [64],
        "activation": "relu",
        "dueling": True,
        "double": True,
        "gamma": 0.97,
        "n_steps": 1,
        "gradient_steps": 3,
        "target_every_gradient_steps": 100,
        "buffer_steps": 10_000,
        "warmup_steps": 64,
        "epsilon_schedule": "exponential",
        "huber_threshold": None,
        "max_grad_norm": None,
        "normalize_observations": False,
    }
    assert {name: experiment.algorithm.params[name] for name in expected} == expected
    assert (experiment.rollout.window_steps, experiment.evaluation.every_steps) == (10, 3340)
    assert experiment.run.seed == experiment.evaluation.seed == 3
    assert experiment.env.kwargs == {"max_episode_steps": 200}


def test_ppo_gets_di_engines_learner():
    model = {"share_encoder": False, "critic_head_layer_num": 2, "bound_type": "tanh"}
    params = translated("pendulum", "ppo", policy={"action_space": "continuous", "model": model})
    expected = {
        "shared_sizes": [],
        "hidden_sizes": [8, 64],
        "critic_sizes": [8, 64, 64],
        "squash_outputs": True,
        "value_weight": 0.25,
        "clip_value": 0.2,
        "initial_log_std": -0.5,
        "recompute_advantages": True,
    }
    assert {name: params.algorithm.params[name] for name in expected} == expected


def test_sac_gets_di_engines_learner():
    learn = {"learning_rate_q": 1e-3, "target_entropy": -3}
    main = {"policy": {"model": {"action_shape": 2, "critic_head_hidden_size": 5}, "learn": learn}}
    types = {"env": {"type": "pendulum"}, "policy": {"type": "sac"}}
    params = Job.compile((main, types)).experiment.algorithm.params
    critics = {"id": "adam", "kwargs": {"learning_rate": 1e-3}}
    expected = {
        "hidden_sizes": [64, 64],
        "critic_sizes": [5, 5],
        "learning_rate": 3e-4,
        "optimizer": {"critic_1": critics, "critic_2": critics},
        "target_entropy": -1.5,
        "target_entropy_start": -1.5,
        "initial_alpha": 0.2,
        "target_step_size": 0.005,
        "warmup_steps": 10_000,
        "buffer_steps": 10**6,
        "reward_rms": None,
    }
    assert {name: params[name] for name in expected} == expected


NO_PART_IN_LEARNING = {"diagnostics_every_steps", "dormant_threshold"}
OF_METHODS = {"fisher_seed", "replay_seed"}
OFF = {"memory", "memory_size", "sequence_steps", "critic", "told_regime", "head_per_regime"}


@pytest.mark.parametrize("kind", [DQNPolicy, PPOPolicy, SACPolicy])
def test_no_setting_is_left_to_a_backends_default(kind):
    """A new setting belongs in the translation, unless its default will always be "off"."""
    algorithm = kind().algorithm(0)
    given = {*algorithm["params"], *AdvancedReplayBuffer().params(), "reward_models"}
    fields = BACKENDS[algorithm["name"]].settings_model().model_fields
    assert fields.keys() - given - NO_PART_IN_LEARNING - OF_METHODS - OFF == set()


OTHER_VALUES = {
    "activation": "tanh",
    "norm_type": "LN",
    "head_hidden_size": 5,
    "methods": ["l2_init"],
    "load_ckpt_before_run": "earlier",
    "encoder_hidden_size_list": [3],
    "random_collect_size": 100,
    "eval_freq": 1000,
    "bound_type": "tanh",
    "action_space": "discrete",
    "grad_clip_type": None,
    "type": "linear",
    "lr_scheduler": {"epoch_num": 3, "min_lr_lambda": 0},
}
NOT_FOR_THE_EXPERIMENT = {"cuda", "obs_shape", "action_shape", "resume_training", "multi_gpu"}


def leaves(data, path=()):
    for key, value in data.items():
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))
        elif key not in NOT_FOR_THE_EXPERIMENT and (key != "type" or "eps" in path):
            yield ".".join((*path, key)), value


@pytest.mark.parametrize(
    ("kind", "path", "default"),
    [(x.config["type"], *leaf) for x in (DQNPolicy, PPOPolicy) for leaf in leaves(x.config)],
)
def test_every_field_of_a_policy_changes_the_experiment_or_is_refused(kind, path, default):
    name = path.rpartition(".")[2]
    if name in OTHER_VALUES:
        value = OTHER_VALUES[name]
    elif isinstance(default, bool):
        value = not default
    else:
        value = (default or 1) / 2 if isinstance(default, float) else 3 * (default or 20)
    base = {"priority": True} if kind == "dqn" else {"action_space": "continuous"}
    value = False if (kind, name) == ("dqn", "priority") else value
    base["model"] = (
        {} if kind == "dqn" else {"bound_type": "tanh" if name == "action_space" else None}
    )
    changed = merge(base, nested(path, value))
    if name in ("unroll_len", "sigma_type", "target_theta") or (kind, name[:8]) == (
        "ppo",
        "priority",
    ):
        with pytest.raises(InputError, match=f"policy.{path}"):
            translated("cartpole", kind, policy=changed)
    else:
        before, after = (translated("cartpole", kind, policy=x) for x in (base, changed))
        assert before != after


@pytest.mark.parametrize(
    ("buffer_type", "keys"),
    [
        ("advanced", ("alpha", "beta", "anneal_step")),
        (
            "deque",
            ("priority_power_factor", "IS_weight_power_factor", "IS_weight_anneal_train_iter"),
        ),
    ],
)
def test_each_buffer_has_its_own_names_for_priorities(buffer_type, keys):
    buffer = dict(zip(keys, (0.1, 0.2, 30), strict=True))
    policy = {"priority": True, "priority_IS_weight": True, "other": {"replay_buffer": buffer}}
    create = {"replay_buffer": {"type": buffer_type}}
    params = translated(policy=policy, create=create).algorithm.params
    assert (params.priority_exponent, params.importance_exponent) == (2 * 0.1, 0.2)
    assert (params.prioritized, params.importance_anneal_gradient_steps) == (True, 30)


def test_a_moving_target_needs_the_copying_turned_off():
    learn = {"target_update_freq": None, "target_theta": 0.01}
    params = translated(policy={"learn": learn}).algorithm.params
    assert (params.target_every_gradient_steps, params.target_step_size) == (1, 0.01)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("policy.learn.learning_rte", 1, "Did you mean 'learning_rate'"),
        ("policy.lerning_rate", 1, "Did you mean 'learning_rate'"),
        ("policy.other.replay_buffer.replay_bufer_size", 1, "Did you mean 'replay_buffer_size'"),
        ("env.stop_vaule", 1, "Did you mean 'stop_value'"),
        ("regimes", {}, "Did you mean 'regime'"),
        ("policy.collect.batch_size", 1, "Write it as policy.learn.batch_size"),
        ("policy.dueling", False, "Write it as policy.model.dueling"),
        ("policy.multi_agent", True, "not supported"),
        ("policy.learn.lr_scheduler", {"epoch_num": 1}, "Only the policy type ppo"),
        ("policy.model.dropout", 0.5, "not supported"),
        ("policy.collect.n_episode", 8, "Give n_sample"),
        ("policy.other.replay_buffer.max_use", 2, "not supported"),
        ("env.manager.episode_num", 2, "not supported"),
        ("reward_model.type", "icm", "unknown reward model type 'icm'"),
        ("policy.type", "td3", "unknown policy type 'td3'"),
        ("env.type", "smac", "unknown environment type 'smac'"),
        ("env.manager.type", "async_subprocess", "should be 'base', 'subprocess' or 'env_pool'"),
        ("policy.collect.collector.type", "episode", "should be 'sample'"),
        ("policy.other.replay_buffer.type", "newest_first", "its own sample"),
        ("policy.learn.batch_size", 0, "greater than 0"),
        ("policy.model.activation", "softsign", "should be"),
        ("policy.learn", 3, "expected a"),
        ("seed", -1, "greater than or equal to 0"),
        ("run.seed", 1, "seed says this"),
        ("model", {"dueling": False}, "policy.model"),
    ],
)
def test_a_key_that_would_be_lost_is_refused_by_name(path, value, message):
    with pytest.raises(InputError, match=f"{path}: .*{message}"):
        translated(**nested(path, value))


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        (pair(create={"reward_model": {"type": "gail"}}), "from an expert's data"),
        (pair(reward_model={"learning_rate": 1}), "reward_model.type: is required"),
        (pair(create={"world_model": {"type": "x"}}), "world_model: not supported"),
        (pair(policy={"priority": True}, create={"replay_buffer": {"type": "naive"}}), "naive"),
        (pair("cartpole", "ppo", policy={"collect": {"n_sample": None}}), "n_sample: is required"),
        ((pair()[0], {"env": {"type": "cartpole"}}), "policy.type: is required"),
        ((pair()[0], {"policy": {"type": "dqn"}}), "env.type: is required"),
    ],
)
def test_a_missing_or_unfit_type_is_refused(cfg, message):
    with pytest.raises(InputError, match=message):
        Job.compile(cfg)


def test_other_keys_are_kept_and_listed_once():
    with pytest.warns(SealegsWarning) as caught:
        job = Job.compile(pair(note="x", env={"colour": 1}, policy={"learn": {"patience": 2}}))
    assert [str(each.message) for each in caught] == [
        "nothing reads note, policy.learn.patience, env.colour"
    ]
    assert job.translation.cfg.policy.learn.patience == 2


def test_keys_that_do_not_affect_learning_pass_in_silence():
    policy = {
        "load_path": "x.pth.tar",
        "multi_gpu": False,
        "cuda": True,
        "learn": {"learner": {"hook": {"log_show_after_iter": 1}}},
    }
    env = {"replay_path": "video", "manager": {"shared_memory": False}}
    create = {"env_manager": {"type": "subprocess"}}
    assert translated(policy=policy, env=env, create=create) == translated()


def test_a_users_types_inherit_defaults_and_receive_every_field():
    policy, create = {"double": False, "priority": True}, {"replay_buffer": {"type": "sharp"}}
    with warnings.catch_warnings(action="error"):
        experiment = translated("tipping", "huber_dqn", create, policy=policy, env={"mine": 1})
    params, cfg = experiment.algorithm.params, experiment.env.kwargs.cfg
    assert (params.learning_rate, params.huber_threshold, params.double) == (0.05, 1, False)
    assert (params.gamma, params.priority_exponent) == (0.97, 2)
    assert (cfg.mine, cfg.tray.shape) == (1, "round")


def test_the_compiled_configuration_says_where_a_users_types_are_defined():
    Path("all_in_one.py").write_text(
        "from sealegs.config import POLICY_REGISTRY\nfrom sealegs.entry import DQNPolicy\n"
        "@POLICY_REGISTRY.register('patient')\nclass Patient(DQNPolicy):\n"
        "    config = {'nstep': 7}\n"
        f"main_config, create_config = {pair('tipping', 'patient')}"
    )
    job = Job.compile("all_in_one.py")
    assert job.translation.cfg.env.import_names == ["main_configs"]
    POLICY_REGISTRY.add("patient", PPOPolicy)  # as good as forgotten
    again = Job.compile(merge(job.translation.cfg, {"env": {"import_names": []}}))
    assert again.experiment == job.experiment
    assert again.experiment.algorithm.params["n_steps"] == 7


@pytest.mark.parametrize(
    ("limits", "steps"),
    [({"max_env_step": 1e3}, 1008), ({"max_train_iter": 7}, 48), ({"max_train_iter": 10**6}, 160)],
)
def test_a_limit_ends_the_run_with_its_round(limits, steps):
    assert translated(**limits).rollout.total_steps == steps


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({}, "needs its module in import_names"),
        ({"import_names": ["dizoo.smac.envs"]}, "own modules are not imported.*type='gymnasium'"),
        ({"import_names": ["main_configs"]}, "main_configs did not register it.*ENV_REGISTRY"),
    ],
)
def test_an_unknown_type_is_refused_with_advice_that_fits(types, message):
    with pytest.raises(InputError, match=message) as caught:
        translated("smac", create={"env": types})
    assert ("import_names" in str(caught.value)) == (not types)


def test_a_pipeline_that_is_not_here_says_so():
    with pytest.raises(ImportError, match="no pipeline learns from an expert's data"):
        from sealegs.entry import serial_pipeline_gail  # noqa: F401


def test_gymnasium_has_only_v3_of_lunar_lander():
    assert translated("lunarlander", env={"env_id": "LunarLander-v2"}).env.id == "LunarLander-v3"


@pytest.mark.parametrize(("act_scale", "limit"), [(True, 2), (False, 1)])
def test_a_discrete_pendulum_has_eleven_evenly_spaced_torques(act_scale, limit):
    env, torques = PendulumEnv({"continuous": False, "act_scale": act_scale}).make(), []
    env.reset(seed=0)
    for action in range(env.action_space.n):
        env.step(action)
        torques.append(env.unwrapped.last_u)
    np.testing.assert_allclose(torques, np.linspace(-limit, limit, 11), atol=1e-6)
