import jax
import numpy as np
import polars as pl
import pytest
from experiments import PROGRAMS, StopAt, assert_same_run, experiment, final_arrays, regime, train

import sealegs
from sealegs.algorithms.dqn import schedules
from sealegs.algorithms.dqn.loss import Batch
from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.errors import InputError
from sealegs.export.loading import load_bundle
from sealegs.export.writing import export_bundle

SMALL = {
    "shared_sizes": [],
    "hidden_sizes": [8],
    "minibatch_size": 16,
    "warmup_steps": 32,
    "buffer_steps": 256,
    "learning_rate": 0.02,
    "gamma": 0.5,
    "n_steps": 1,
    "target_every_gradient_steps": 10,
    "epsilon_decay_steps": 200,
    "normalize_observations": False,
}


def dqn(env="value_worlds:Loop", kwargs=None, *, steps=1024, sections=None, **params):
    algorithm = {"name": "dqn", "params": SMALL | params}
    return experiment(env, kwargs, algorithm, steps=steps, **sections or {})


def learnt_values(document):
    with sealegs.Trainer(document, programs=PROGRAMS) as trainer:
        trainer.train()
        weights = trainer.agent.state.params["weights"]
        return jax.jit(trainer.algorithm.objective.values)(weights, np.ones((1, 1), np.float32))[0]


@pytest.mark.parametrize(
    ("ending", "params", "values"),
    [
        ("terminated", {}, [0, 1]),
        ("truncated", {}, [1, 2]),
        (
            "truncated",
            {"dueling": False, "double": False, "prioritized": True, "n_steps": 3},
            [1, 2],
        ),
    ],
)
def test_it_learns_the_true_values_and_bootstraps_past_a_time_limit(ending, params, values):
    learnt = learnt_values(dqn(kwargs={"ending": ending}, **params))
    np.testing.assert_allclose(learnt, values, atol=0.1)


def backend_of(**params):
    with sealegs.Trainer(dqn(dueling=False, hidden_sizes=[], **params)) as trainer:
        return trainer.algorithm


def constant(*values):
    layer = {"weight": np.zeros((1, 2), np.float32), "bias": np.float32(values)}
    return {"actor": {"images": [], "layers": [layer]}}


@pytest.mark.parametrize(
    ("double", "mask", "value"),
    [(False, None, 7), (True, None, 3), (False, [True, False], 3), (True, [False, True], 7)],
)
def test_the_next_value_is_the_targets_for_the_best_open_action(double, mask, value):
    next_value = jax.jit(backend_of(double=double).objective.next_value)
    mask = None if mask is None else np.array([mask])
    assert next_value(constant(1, 0), constant(3, 7), np.ones((1, 1)), mask) == value


@pytest.mark.parametrize(("threshold", "loss"), [(None, (0.25 + 8) / 2), (1, (0.25 + 3.5) / 2)])
def test_the_loss_is_a_weighted_squared_or_huber_error(threshold, loss):
    batch = Batch(np.ones((2, 1)), np.r_[0, 1], np.c_[[0.5, 6]], weight=np.r_[1, 0.5])
    objective = backend_of(huber_threshold=threshold).objective
    measured, metrics = jax.jit(objective.loss)(constant(1, 2), batch)
    assert (measured, metrics["td_error"].ravel().tolist()) == (loss, [0.5, 4])


def test_epsilon_follows_its_schedule_however_long_the_run():
    steps = np.array([0, 50, 100, 10**10])
    common = {"epsilon_start": 0.9, "epsilon_end": 0.1, "epsilon_decay_steps": 100}
    linear = DQNSettings.parse(common | {"random_steps": 1})
    falling = DQNSettings.parse(common | {"epsilon_schedule": "exponential"})
    np.testing.assert_allclose(schedules.epsilon(linear, steps), [1, 0.5, 0.1, 0.1])
    np.testing.assert_allclose(schedules.epsilon(falling, steps), 0.1 + 0.8 * np.exp(-steps / 100))


def test_it_explores_as_often_as_epsilon_says_and_learns_only_after_the_warm_up():
    result = train(dqn(steps=2048, epsilon_end=0.4, warmup_steps=129))
    assert result.trace["action"].tail(1500).mean() == pytest.approx(0.8, abs=0.04)
    assert result.updates["step"][0] == 192


def test_a_lone_gradient_step_waits_for_the_warm_up_too():
    document = dqn(steps=192, gradient_steps=1, warmup_steps=129)
    with sealegs.Trainer(document) as trainer:
        assert trainer.train().updates["step"].to_list() == [192]
        assert trainer.agent.state.opt_state.count == 1
        before, after = trainer.algorithm.init().params, trainer.agent.state.params
    moved = max(jax.tree.leaves(jax.tree.map(lambda a, b: abs(a - b).max(), before, after)))
    assert moved == pytest.approx(SMALL["learning_rate"], rel=1e-3)  # as Adam's first step does


@pytest.mark.parametrize(("every", "lags"), [(16, False), (17, True)])
def test_the_target_network_is_a_copy_made_every_so_many_gradient_steps(every, lags):
    with sealegs.Trainer(dqn(steps=128, target_every_gradient_steps=every)) as trainer:
        trainer.train()
        weights = np.concatenate(jax.tree.leaves(trainer.agent.state.params["weights"]), None)
        assert (weights != trainer.agent.state.statistics["target"]).any() == lags


@pytest.mark.parametrize(
    "env", [("worlds:Gate", {"convention": "info"}), ("compiled_worlds:Gate",)]
)
def test_neither_exploring_nor_exploiting_takes_a_masked_action(env):
    assert train(dqn(*env, steps=320)).trace["reward"].min() == 1


def test_a_resumed_run_has_the_same_buffer_priorities_and_epsilon(tmp_path):
    sections = {"rollout": {"num_envs": 2, "window_steps": 16}}
    document = dqn("CartPole-v1", steps=480, sections=sections, prioritized=True, n_steps=3)
    train(document, tmp_path / "unbroken")
    for step in (22, 300):  # within the warm-up, and once the buffer has wrapped
        assert train(document, tmp_path / "broken", hooks=[StopAt(step)]).status == "stopped"
    train(document, tmp_path / "broken")
    assert_same_run(tmp_path / "unbroken/run", tmp_path / "broken/run")

    export_bundle(tmp_path / "broken/run", tmp_path / "bundle")
    with sealegs.Trainer(document | {"run": {"seed": 0, "output_dir": "broken"}}) as trainer:
        trainer.train()
        seen = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
        values = jax.jit(trainer.algorithm.objective.values)(
            trainer.agent.state.params["weights"], seen
        )
    bundle = load_bundle(tmp_path / "bundle", out_of_bounds="allow")
    assert [bundle.act(x) for x in seen] == values.argmax(-1).tolist()


SHIFTING = {"regimes": [regime("one", 512), regime("zero", None, prize=-1.0)]}


def test_it_follows_a_schedule_unless_it_is_frozen():
    def late_actions(**params):
        trace = train(dqn(steps=1536, sections=SHIFTING, **params)).trace
        return trace["action"].tail(200).mean()

    assert late_actions() < 0.15
    assert late_actions(methods=["freeze"]) > 0.85


def test_reset_empties_the_buffer(tmp_path):
    document = dqn(steps=704, sections=SHIFTING, methods=["reset"], buffer_steps=1024)
    train(document, tmp_path)
    cursor = next(x for name, x in final_arrays(tmp_path / "run").items() if "cursor" in name)
    assert cursor.tolist() == [128, 128]  # the shift shows in the window that ends at 576


def test_methods_at_zero_strength_change_nothing_and_at_full_strength_do():
    def losses(*methods):
        # l2_init leaves LayerNorm's gains free, and they alone could fit these values.
        return train(dqn(steps=256, methods=methods, layer_norm=False)).updates.select(
            pl.col("td_error")
        )

    idle = {"name": "l2_init", "strength": 0}, {"name": "weight_decay", "strength": 0}
    np.testing.assert_allclose(losses(*idle), losses(), rtol=1e-3, atol=1e-5)
    assert losses({"name": "l2_init", "strength": 10}).item(-1, 0) > 2 * losses().item(-1, 0)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (dqn("Pendulum-v1"), "dqn needs Discrete or MultiDiscrete"),
        (dqn(sections=SHIFTING, methods=["ewc"]), "ewc needs a distribution over actions"),
        (dqn(n_steps=300), "n_steps: exceeds buffer_steps"),
        (dqn(squash_outputs=True), "squash_outputs"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(document, message):
    with pytest.raises(InputError, match=message):
        sealegs.Trainer(document)


def test_each_choice_of_a_multi_discrete_action_has_its_own_values():
    trace = train(dqn("worlds:Echo", {"actions": "multi"}, normalize_observations=True)).trace
    assert trace["reward"].tail(200).mean() > 1.85  # the first choice pays 1 or 2


@pytest.mark.parametrize("env", ["CartPole-v1", "gymnax/CartPole-v1"])
def test_a_restart_restarts_exploration_the_warm_up_and_the_target(env, tmp_path):
    document = dqn(
        env, steps=768, methods=[{"name": "reset", "every_steps": 384}], warmup_steps=100
    )
    updates = train(document, tmp_path / "whole").updates
    first, second = updates.filter(pl.col("step") <= 384), updates.filter(pl.col("step") > 384)
    assert second["step"].to_list() == (first["step"] + 384).to_list() == [512, 576, 640, 704, 768]
    assert second["epsilon"].equals(first["epsilon"])
    assert first["epsilon"][0] > 0.5
    for step in (384, 400):
        train(document, tmp_path / "cut", hooks=[StopAt(step)])
    train(document, tmp_path / "cut")
    assert_same_run(tmp_path / "whole/run", tmp_path / "cut/run")


def test_a_restarted_learner_acts_at_random_again():
    restart = {"name": "reset", "every_steps": 512}
    actions = train(dqn(methods=[restart], random_steps=256, epsilon_end=0)).trace["action"]
    assert (actions[400:512].mean(), actions[512:768].mean()) == (1, pytest.approx(0.5, abs=0.1))


def test_it_runs_on_atari_with_each_frame_stack_held_once_as_bytes():
    stacked = {"id": "FrameStackObservation", "kwargs": {"stack_size": 4}}
    env = {"id": "ale_py:BreakoutNoFrameskip-v4", "wrappers": ["AtariPreprocessing", stacked]}
    algorithm = {
        "name": "dqn",
        "params": {"warmup_steps": 32, "gradient_steps": 1, "buffer_steps": 2000},
    }
    with sealegs.Trainer(experiment(env, None, algorithm, steps=64)) as trainer:
        assert trainer.train().updates["loss"].is_finite().all()
        held = sum(x.nbytes for x in jax.tree.leaves(trainer.agent.state.buffer))
    assert held / 2000 < 1.1 * 4 * 84 * 84
