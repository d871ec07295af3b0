"""`params.memory`: the cell, its gradient through time, and whole runs of each backend."""

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
import torch
from by_hand import agent_for, drive
from experiments import StopAt, assert_same_run, experiment, train
from recall import Cue, play

import sealegs
from sealegs.buffers.observations import Field
from sealegs.buffers.replay import ReplayBuffer
from sealegs.buffers.rollout import Rollout
from sealegs.buffers.settings import ReplayBufferSettings
from sealegs.errors import InputError

SMALL = {"memory": "gru", "memory_size": 16, "sequence_steps": 8, "hidden_sizes": [16]}
OFF_POLICY = {"learning_rate": 0.005, "warmup_steps": 64, "buffer_steps": 1000, "gamma": 0.9}
BACKENDS = {
    "ppo": SMALL | {"learning_rate": 0.005, "buffer_steps": 256},
    "dqn": SMALL | OFF_POLICY | {"shared_sizes": [], "epsilon_decay_steps": 500},
    "sac": SMALL | OFF_POLICY | {"gradient_steps": 16, "target_entropy_decay_steps": 500},
}


def cue(name, steps=256, kwargs=None, rollout=None, **params):
    algorithm = {"name": name, "params": BACKENDS[name] | params}
    kwargs = {"box": name == "sac", **(kwargs or {})}
    return experiment("recall:Cue", kwargs, algorithm, steps=steps, rollout=rollout or {})


def mean_reward(policy, env):
    return np.mean([play(policy, env, seed).reward for seed in range(20)])


def cell_and_rows(**params):
    agent = agent_for(Cue(), **SMALL | params)
    rows = np.random.default_rng(0).normal(size=(6, 5 + 16)).astype(np.float32)
    return agent.algorithm.memory, agent.state.params["weights"]["memory"], rows


def test_the_cell_is_pytorchs_gru():
    memory, weights, rows = cell_and_rows()
    weights["recurrent"]["bias"][:] = np.linspace(-1, 1, 48)
    encoded, reference = memory.encode(np, weights, rows[:, :5]), torch.nn.GRUCell(48, 16)
    values = (
        np.eye(48),
        weights["recurrent"]["weight"].T,
        np.zeros(48),
        weights["recurrent"]["bias"],
    )
    for parameter, value in zip(reference.parameters(), values, strict=True):
        parameter.data = torch.tensor(value, dtype=torch.float32)
    expected = reference(torch.tensor(encoded), torch.tensor(rows[:, 5:])).detach()
    np.testing.assert_allclose(memory.step(np, weights, rows)[1], expected, atol=1e-6)


@pytest.mark.parametrize("cut", [None, 3])
def test_the_gradient_goes_back_to_the_start_of_the_episode_and_no_further(cut):
    memory, weights, rows = cell_and_rows()
    follows = np.array([[step not in (0, cut)] for step in range(6)])
    gradient = jax.grad(lambda x: memory.unroll(jnp, weights, x, follows)[-1].sum())(rows)
    assert gradient[:, :5].any(1).tolist() == [step >= (cut or 0) for step in range(6)]
    assert gradient[:, 5:].any(1).tolist() == [step == (cut or 0) for step in range(6)]


@pytest.mark.parametrize("rollout", [{}, {"num_envs": 4}, {"window_steps": 256, "num_envs": 2}])
def test_unrolling_gives_the_probabilities_that_acting_had(rollout):
    params = {"learning_rate": 0, "normalize_observations": False, "initializer": "uniform"}
    kwargs = {"delay": 4, "ending": "truncated"}
    updates = train(cue("ppo", 768, kwargs, rollout, **params)).updates
    assert updates["kl"].abs().max() < 1e-7


@pytest.mark.parametrize(("size", "n_steps", "steps"), [(1, 1, 10), (1, 3, 40), (70, 3, 40)])
def test_a_replayed_sequence_follows_on_only_within_an_episode(size, n_steps, steps):
    settings = ReplayBufferSettings(buffer_steps=51, n_steps=n_steps)
    shapes = {"action_shape": (), "mask_size": 0, "num_envs": 2, "window_steps": 2 * steps}
    buffer, rng = (
        ReplayBuffer(settings, [Field(slice(0, size))], **shapes),
        np.random.default_rng(0),
    )
    ended = rng.random((steps, 2)) < 0.2
    # An observation counts up by 1 within an episode, and jumps between episodes and envs.
    seen = np.arange(steps)[:, None] + 100 * (np.cumsum(ended, 0) - ended) + [0, 10_000]
    seen, zeros = np.repeat(np.float32(seen)[..., None], size, -1), np.zeros((steps, 2))
    rollout = Rollout(seen, zeros, zeros, seen + 1, zeros > 0, ended)
    state = buffer.add(jax.device_put(buffer.init()), rollout)
    sample = buffer.sample(state, buffer.draw(rng, (200,)), length=6)
    for observation, follows in [
        (sample.observation, sample.follows),
        (sample.next_observation, sample.next_follows),
    ]:
        assert not follows[0].any()
        assert follows.any()
        np.testing.assert_array_equal(
            follows[1:], np.diff(observation[:, 0].reshape(6, -1), 1, 0) == 1
        )


@pytest.mark.parametrize("name", BACKENDS)
def test_each_backend_learns_what_needs_a_memory_and_exports_it(name):
    kwargs = {"box": name == "sac", "masked": name != "sac"}
    train(cue(name, 3072, kwargs), "out")
    policy = sealegs.load_bundle(sealegs.export_bundle("out/run", "bundle", onnx=True))
    assert mean_reward(policy, Cue(**kwargs)) > 0.8
    assert_onnx_agrees(policy, Cue(**kwargs))


def test_without_a_memory_the_cue_is_lost():
    agent = agent_for(Cue(), **BACKENDS["ppo"] | {"memory": None}).learn(Cue(), 3072)
    assert mean_reward(agent.policy(), Cue()) < 0.6


def assert_onnx_agrees(policy, env):
    session = onnxruntime.InferenceSession("bundle/policy.onnx")
    inputs = {each.name: each.shape for each in session.get_inputs()}
    mask = {"mask": np.array([[True, not env.masked, True]])} if "mask" in inputs else {}
    for seed in range(4):
        episode, memory = play(policy, env, seed), np.zeros((1, inputs["memory"][1]), np.float32)
        for observation, expected in zip(episode.observations, episode.actions, strict=True):
            given = {"observation": observation[None], "memory": memory, **mask}
            action, memory = session.run(["action", "next_memory"], given)
            np.testing.assert_allclose(action[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "env", "params"),
    [
        ("ppo", "gymnax/CartPole-v1", {"methods": ["replay", {"name": "ewc", "every_steps": 64}]}),
        (
            "dqn",
            "CartPole-v1",
            {"prioritized": True, "methods": [{"name": "redo", "trigger": "detector"}]},
        ),
        ("sac", "gymnax/Pendulum-v1", {"methods": ["l2_init"], "diagnostics_every_steps": 64}),
    ],
)
def test_a_run_with_methods_and_evaluation_resumes_exactly(name, env, params):
    document = cue(name, 640 if name == "dqn" else 256, rollout={"num_envs": 2}, **params)
    document |= {"env": {"id": env}, "evaluation": {"episodes": 1}}
    train(document, "whole")
    train(document, "cut", hooks=[StopAt(150)])
    train(document, "cut")
    assert_same_run("whole/run", "cut/run")


def test_an_agent_driven_by_hand_and_through_saves_acts_as_the_run_does():
    def reloading(agent, step, moment):
        return sealegs.load_agent(agent.save("agent")) if step in (41, 70) else agent

    expected = train(cue("ppo", 200)).trace["action"].to_list()
    agent = agent_for(Cue(), **BACKENDS["ppo"])
    assert drive(agent, Cue(), 200, seed=0, between=reloading)[0] == expected


def test_an_episode_that_is_abandoned_or_ended_clears_the_memory():
    agent = agent_for(Cue(), **SMALL)
    agent.act([1, 0])
    agent.observe([0, 0], 0.0, False, False)
    assert agent.learner.carry.any()
    agent.reset()
    assert not agent.learner.carry.any()
    policy = agent_for(Cue(box=True), **SMALL).policy()
    first, second = policy.act([1, 0]), policy.act([1, 0])
    policy.end_episode([0, 0], reward=0.0)
    assert policy.act([1, 0]) == first != second


@pytest.mark.parametrize("factory", ["torch_lstm", "flax_gru", "nnx_gru"])
def test_a_recurrent_module_of_ones_own_is_trained_through_time_and_exported(factory):
    steps = {"minibatch_size": 256, "learning_rate": 0.02, "sequence_steps": 4}
    train(cue("ppo", 2560, {"delay": 2}, memory=f"recall:{factory}", **steps), "out")
    bundle = sealegs.export_bundle("out/run", "bundle", onnx=True, allow=["recall"])
    with pytest.raises(InputError, match="recall"):
        sealegs.load_bundle(bundle)
    policy = sealegs.load_bundle(bundle, allow=["recall"])
    assert mean_reward(policy, Cue(2)) > 0.8
    assert_onnx_agrees(policy, Cue(2))


@pytest.mark.parametrize(
    ("name", "memory", "problem"),
    [
        ("ppo", "lstm", "expected gru"),
        ("ppo", {"id": "gru", "kwargs": {"size": 3}}, "memory_size"),
        ("ppo", "recall:stateless", r"memory.*returned \[7, 64\].*next state"),
        ("ppo_lcm", "gru", "Give it to ppo"),
    ],
)
def test_a_memory_that_cannot_work_is_refused(name, memory, problem):
    with pytest.raises(InputError, match=problem):
        agent_for(Cue(), name, memory=memory)
