"""EWC and replay, against calculations that share no code with them."""

import jax
import numpy as np
import pytest
from benches import ROWS, Bench, forward, softmax

from sealegs.algorithms import Block
from sealegs.algorithms.methods.ewc import Recent
from sealegs.buffers.reservoir import Reservoir, random_bits
from sealegs.policies.actions import Continuous


def test_the_fisher_diagonal_of_a_masked_softmax_squares_each_samples_gradient():
    bench = Bench("ewc", hidden_sizes=[])
    x, filled = bench.observation[:21], np.arange(21) % 5 > 0
    mask = (bench.normal(21, 4) > -0.5) | (np.arange(4) == 0)
    noise = np.float32(bench.rng.gumbel(size=(21, 4)))
    rows = Recent(x, mask, noise, filled)
    fisher = bench.tree(jax.jit(bench.method.fisher_diagonal)(bench.params, rows))

    (logits,) = forward(bench.tree(bench.params.weights)["actor"], x)
    action = np.where(mask, logits + noise, -np.inf).argmax(1)
    score = (np.eye(4)[action] - softmax(logits, mask))[filled]
    gradients = x[filled, :, None] * score[:, None]
    (layer,) = fisher["actor"]["layers"]
    np.testing.assert_allclose(layer["weight"], (gradients**2).mean(0), rtol=1e-4)
    np.testing.assert_allclose(layer["bias"], (score**2).mean(0), rtol=1e-4)
    assert not np.allclose(layer["weight"], gradients.mean(0) ** 2, rtol=0.5)
    assert not bench.flat(fisher["critic"]).any()


def test_boundaries_add_up_the_fisher_of_a_gaussian_on_the_windows_before_them():
    method = {"name": "ewc", "normalize": False, "decay": 0.25, "strength": 3, "samples": 4096}
    bench = Bench(method, Continuous([-1, -1], [1, 1]), hidden_sizes=[])
    remember, old = jax.jit(bench.method.remember), bench.observation
    memory = remember(first := bench.update(0, memory=bench.method.blank_memory()))
    bench.observation = old + 100
    update = bench.update(1, memory=remember(bench.update(1, memory=memory)))
    earlier = bench.state._replace(importance=np.ones_like(bench.state.importance))
    _, anchor = jax.jit(bench.method.on_boundary)(bench.initial, earlier, update)

    # With a = mean + sigma n: d log pi / d mean = n / sigma, and d log pi / d log sigma = n^2 - 1.
    x, n = old[first.drawn.rows], first.drawn.noise
    sigma, fisher = (
        np.exp(bench.tree(bench.params.weights)["log_std"]),
        bench.tree(anchor.importance),
    )
    expected = ((x[:, :, None] * (n / sigma)[:, None]) ** 2).mean(0)
    np.testing.assert_allclose(fisher["actor"]["layers"][0]["weight"], 0.25 + expected, rtol=1e-4)
    np.testing.assert_allclose(fisher["log_std"], 0.25 + ((n**2 - 1) ** 2).mean(0), rtol=1e-4)
    np.testing.assert_array_equal(anchor.weights, bench.params.weights)
    penalty = bench.method.loss(bench.params.weights + 2, anchor, update, 0)
    assert float(penalty) == pytest.approx(3 / 2 * 4 * float(anchor.importance.sum()), rel=1e-5)


def test_replay_clones_the_remembered_policy_and_value_under_the_remembered_masks():
    bench = Bench({"name": "replay", "policy_cloning": 2, "value_cloning": 0.3, "share": 0.25})
    mask = (bench.normal(ROWS, 4) > 0) | (np.arange(4) == 1)
    update = bench.update(mask=mask, memory=bench.method.blank_memory(), value_scale=(5.0, 2.0))
    update = update._replace(memory=jax.jit(bench.method.remember)(update), value_scale=(1.0, 4.0))
    loss = jax.jit(bench.method.loss)(bench.initial.weights, (), update, 2)

    picks = update.drawn.replay[2].view(np.uint32) % ROWS
    then, now = (bench.tree(x.weights) for x in (bench.params, bench.initial))
    p, q = (softmax(forward(w["actor"], bench.observation)[-1], mask)[picks] for w in (then, now))
    kl = (p * np.log(np.where(p > 0, p, 1) / np.where(p > 0, q, 1))).sum(1)
    old, new = (forward(w["critic"], bench.observation)[-1][picks, 0] for w in (then, now))
    assert len(picks) == round(ROWS / 3)
    assert loss == pytest.approx(
        (2 * kl + 0.3 * (new - (5 + 2 * old - 1) / 4) ** 2).mean(), rel=1e-4
    )


def test_the_reservoir_keeps_every_step_with_equal_chance():
    rng, steps, kept = np.random.default_rng(0), np.arange(200.0).reshape(4, 50, 1), np.zeros(200)
    add = jax.jit(Reservoir.add)
    for _ in range(1000):
        reservoir = Reservoir.empty(20, 1)
        for window in steps:
            reservoir = add(reservoir, window, random_bits(rng, (50,)))
        kept[np.asarray(reservoir.rows, int)[:, 0]] += 1
    np.testing.assert_allclose(kept.reshape(10, 20).mean(1), 100, rtol=0.08)


@pytest.mark.parametrize(("name", "key"), [("ewc", "fisher_seed"), ("replay", "replay_seed")])
def test_a_methods_seed_may_stand_in_params_or_in_its_own_entry(name, key):
    def drawn(own, **params):
        bench = Bench({"name": name, **own}, **params)
        return bench.flat(bench.method.draw(Block(3, 2, bench.task)))

    assert (drawn({}, **{key: 7}) == drawn({key: 7}, **{key: 1})).all()
    assert (drawn({}, **{key: 7}) != drawn({})).any()
