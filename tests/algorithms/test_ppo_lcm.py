import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
from experiments import PROGRAMS, experiment, regime, train

import sealegs
from sealegs.algorithms.batches import Batcher
from sealegs.policies.policy import Feedback

STEPS = 1536
REVERSALS = {
    "shift_mode": "cyclic",
    "regimes": [regime("plain", STEPS), regime("reversed", STEPS, action_permutation=[1, 0])],
}
PARAMS = {"hidden_sizes": [8], "learning_rate": 0.01, "gamma": 0, "diagnostics_every_steps": None}


def document(name="ppo_lcm", regimes=REVERSALS, segments=4, **params):
    algorithm = {"name": name, "params": PARAMS | params}
    sections = {"steps": segments * STEPS, "regimes": regimes, "evaluation": {"steps": 100}}
    return experiment("worlds:Switchboard", None, algorithm, **sections)


@pytest.fixture(scope="module")
def trained():
    trainer = sealegs.Trainer(document(), programs=PROGRAMS)
    return trainer, trainer.train()


def test_regimes_that_recur_are_recognised_within_steps_where_ppo_cannot_serve_both(trained):
    ours, plain = (x.trace["reward"] for x in (trained[1], train(document("ppo"))))
    assert min(ours[n * STEPS :][:200].mean() for n in (2, 3)) > 0.9
    assert min(plain[n * STEPS :][:200].mean() for n in (2, 3)) < 0.3
    contexts = trained[1].updates.filter(pl.col("step") % STEPS == 0)["context"]
    assert contexts.to_list() == [0, 1, 0, 1]
    assert trained[1].updates["contexts"].max() == 2


def test_the_frozen_policy_finds_its_own_way_in_either_regime(trained):
    assert trained[1].evaluations.filter(step=4 * STEPS)["score"].min() > 0.9


def test_labels_change_nothing(trained):
    entries = [{**x, "regime_id": f"x{n}"} for n, x in enumerate(REVERSALS["regimes"] * 2)]
    relabelled = document(regimes=entries)
    del relabelled["evaluation"]
    assert train(relabelled).trace["action"].equals(trained[1].trace["action"])
    assert trained[1].summary["grants"] == []


def test_with_no_room_left_the_longest_unused_context_gives_way():
    entries = [regime(str(x), STEPS, reward_scale=x) for x in (1.0, -4.0, -100.0)]
    updates = train(document(regimes=entries, segments=3, contexts=2, methods=["replay"])).updates
    assert updates.filter(pl.col("step") % STEPS == 0)["context"].to_list() == [0, 1, 0]


@pytest.mark.parametrize("every_expert", [False, True])
def test_copies_in_different_contexts_act_alike_on_numpy_and_compiled(
    trained, every_expert, monkeypatch
):
    policy, params = trained[0].algorithm.policy, trained[0].agent.state.params
    monkeypatch.setattr(policy, "runs_every_expert", every_expert)
    sign = np.float32([[1], [1], [-1], [-1]])
    is_reversed, ended = np.float32([0, 1, 0, 1]), np.zeros(4, bool)
    lesson = Feedback(sign, np.int32(sign[:, 0] > 0), 1 - is_reversed, sign, ended)

    def play(xp, params):
        prepared, carry = policy.prepare(xp, params), policy.initial_carry(4)
        for _ in range(3):
            carry = policy.observe(xp, prepared, carry, lesson)
        return policy.act(xp, prepared, carry, sign, None, np.zeros((4, 2), np.float32))

    (action, carry), compiled = play(np, params), jax.jit(lambda x: play(jnp, x))(params)
    assert action.tolist() == compiled[0].tolist() == [1, 0, 0, 1]
    assert carry.dtype == np.float32
    np.testing.assert_allclose(carry, compiled[1], atol=1e-4)


@pytest.mark.parametrize(("window", "sums"), [(3, [15, 51]), (13, [21, 57, 99, 135])])
def test_windows_of_any_length_are_read_as_batches(window, sums):
    batches, found = Batcher(window, 6), []

    @jax.jit
    def read(held, rows):
        return batches.scan(lambda _, x: ((), x.sum()), (), held, rows, otherwise=jnp.int32(-1))[1:]

    held = batches.init(np.int32(0))
    for first in range(0, 12 if window == 3 else 26, window):
        held, results = read(held, np.arange(first, first + window, dtype=np.int32))
        assert results.shape == (window,)
        found += [x for x in dict.fromkeys(results.tolist()) if x >= 0]
    assert found == sums


def test_several_compiled_copies_with_short_windows_find_the_contexts_too():
    entries = [regime("plain", 4096), regime("dear", 4096, level=-3.0)]
    schedule, rollout = (
        {"shift_mode": "cyclic", "regimes": entries},
        {"window_steps": 32, "num_envs": 2},
    )
    algorithm = {"name": "ppo_lcm", "params": PARAMS}
    sections = {"steps": 4 * 4096, "regimes": schedule, "rollout": rollout}
    updates = train(experiment("compiled_worlds:Hoarder", None, algorithm, **sections)).updates
    assert updates.filter(pl.col("step") % 4096 == 0)["context"].to_list() == [0, 1, 0, 1]


def test_each_expert_has_its_own_method_state_and_memory():
    methods = [{"name": "ewc", "every_steps": 512, "samples": 16}, "continual_backprop", "replay"]
    trainer = sealegs.Trainer(document(segments=2, methods=methods))
    trainer.train()
    state = trainer.agent.state
    anchors = state.methods["ewc"].weights
    experts = np.concatenate(
        [x.reshape(8, -1) for x in jax.tree.leaves(state.params["experts"])], 1
    )
    distances = abs(anchors[:2, None] - experts[None, :2]).sum(-1)
    assert distances.argmin(1).tolist() == [0, 1]
    for used in (
        state.methods["continual_backprop"].age[:, 0],
        state.memory["experts"]["replay"].seen,
    ):
        assert used[0] > used[1] > 0 == used[2]


def test_freeze_holds_every_expert_and_founds_none():
    trainer = sealegs.Trainer(document(segments=2, methods=["freeze"]))
    updates = trainer.train().updates
    assert (updates["contexts"].max(), updates["frozen"][-1]) == (1, 1)
    assert trainer.agent.state.params["normalizer"]["count"] == STEPS
