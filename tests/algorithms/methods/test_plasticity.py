"""The plasticity methods and diagnostics, against calculations that share no code with them."""

import jax
import numpy as np
import pytest
from benches import Bench, forward, relu

from sealegs.policies.actions import Continuous

WITH_EXTRAS = {"actions": Continuous([-1], [1]), "layer_norm": True}


def pulled(bench):
    """1 for the weights and biases of dense layers, and 0 for all else."""
    return bench.flat(
        jax.tree.map_with_path(
            lambda path, x: np.full(x.shape, path[-1].key in ("weight", "bias")),
            bench.tree(bench.params.weights),
        )
    )


@pytest.mark.parametrize("name", ["l2_init", "weight_decay"])
def test_the_pull_is_linear_and_spares_layer_norm_and_the_deviation(name):
    bench = Bench({"name": name, "strength": 0.3}, **WITH_EXTRAS)
    weights, goal = bench.params.weights, bench.initial.weights * (name == "l2_init")
    gradient = jax.jit(jax.grad(bench.method.loss))(weights, bench.state, bench.update(), 0)
    np.testing.assert_allclose(gradient, 0.3 * (weights - goal) * pulled(bench), rtol=1e-5)
    assert bench.method.after_step(weights, bench.state, 0.1) is weights


def test_decoupled_decay_shrinks_after_the_step_and_adds_no_loss():
    bench = Bench({"name": "weight_decay", "strength": 0.5, "decoupled": True}, **WITH_EXTRAS)
    decayed = bench.method.after_step(bench.params.weights, (), 0.1)
    np.testing.assert_allclose(
        decayed, bench.params.weights * (1 - 0.05 * pulled(bench)), rtol=1e-6
    )
    assert not bench.method.has_loss


@pytest.mark.parametrize(
    ("trigger", "hook", "times"), [("label", "on_boundary", 1), (None, "after_update", 4)]
)
def test_shrink_and_perturb_adds_new_noise_of_the_initial_scale(trigger, hook, times):
    method = {"name": "shrink_perturb", "trigger": trigger, "shrink": 0.9, "perturb": 0.1}
    bench = Bench(method, hidden_sizes=[64, 64], **WITH_EXTRAS)
    act, weights = jax.jit(getattr(bench.method, hook)), bench.params.weights
    moved = [act(bench.params, (), bench.update(n, gradient_steps=4))[0].weights for n in (0, 1)]
    np.testing.assert_array_equal(moved[0][~pulled(bench)], weights[~pulled(bench)])
    one, other = (
        bench.tree(x - 0.9**times * weights)["actor"]["layers"][1]["weight"] for x in moved
    )
    assert one.std() == pytest.approx(0.1 * np.sqrt(times * 2 / 64), rel=0.03)
    for a, b in [(one, other), (one[:, 1:], one[:, :-1]), (one, np.ones_like(one))]:
        assert abs((a * b).mean()) < 0.05 * np.sqrt((a * a).mean() * (b * b).mean())


def test_redo_replaces_dead_units_without_changing_the_function_and_clears_their_moments():
    method = {"name": "redo", "threshold": 1e-6}
    bench = Bench(method, activation="relu", shared_sizes=[7], critic_sizes=[4])
    before = bench.tree(bench.params.weights)
    for tower in before.values():
        for layer in tower["layers"]:
            layer["bias"][:] = 8
    before["shared"]["layers"][0]["bias"][2] = before["actor"]["layers"][0]["bias"][4] = -1e3
    before["actor"]["layers"][1]["bias"] += 100
    before["actor"]["layers"][0]["bias"][:4] = before["actor"]["layers"][0]["bias"][5] = 50
    before["critic"]["layers"][0]["bias"] += 50
    start = bench.params._replace(weights=bench.flat(before))
    params, count = jax.jit(bench.method.on_boundary)(start, bench.state, bench.update())
    after = bench.tree(params.weights)

    def outputs(weights):
        (layer,) = weights["shared"]["layers"]
        x = relu(bench.observation @ layer["weight"] + layer["bias"])
        return [forward(weights[name], x, relu)[-1] for name in ("actor", "critic")], x[:, 2]

    assert count == 2
    np.testing.assert_equal(outputs(after)[0], outputs(before)[0])
    assert outputs(after)[1].any()

    touched = jax.tree.map(lambda x: np.zeros(x.shape, bool), before)
    shared, actor, critic = (touched[name]["layers"] for name in ("shared", "actor", "critic"))
    shared[0]["weight"][:, 2] = shared[0]["bias"][2] = True
    actor[0]["weight"][2] = critic[0]["weight"][2] = True
    actor[0]["weight"][:, 4] = actor[0]["bias"][4] = actor[1]["weight"][4] = True
    touched = bench.flat(touched)
    np.testing.assert_array_equal(params.weights != start.weights, touched)
    for name in ("count", "mu", "nu"):
        expected = np.where(touched, 0, getattr(start.optimizer, name))
        np.testing.assert_array_equal(getattr(params.optimizer, name), expected)


def test_continual_backprop_carries_fractions_and_replaces_the_least_useful_mature_unit():
    method = {"name": "continual_backprop", "replacement_rate": 0.02, "maturity_gradient_steps": 6}
    bench = Bench(method, hidden_sizes=[10])
    act, update = jax.jit(bench.method.after_update), bench.update(gradient_steps=2)
    params, state, counts = bench.params, bench.state, []
    for _ in range(5):
        params, state = act(params, state, update)
        counts.append(int(state.replaced))
    # Each tower is owed 0.4 of a unit at each update, from the third on.
    assert counts == [0, 0, 0, 0, 2]
    np.testing.assert_allclose(state.owed, 0.2, rtol=1e-5)

    for name in ("actor", "critic"):
        before, after = (bench.tree(x.weights)[name] for x in (bench.params, params))
        hidden, output = forward(before, bench.observation)
        unit = (abs(hidden).mean(0) * abs(before["layers"][1]["weight"]).sum(1)).argmin()
        assert np.flatnonzero(~after["layers"][1]["weight"].any(1)).tolist() == [unit]
        mean = forward(after, bench.observation)[-1].mean(0)
        np.testing.assert_allclose(mean, output.mean(0), atol=1e-5)
    _, state = act(params, state, update)
    np.testing.assert_allclose(state.owed, 0.2 + 0.02 * 2 * 9, rtol=1e-5)


@pytest.mark.parametrize(("name", "activation"), [("tanh", np.tanh), ("relu", relu)])
def test_the_diagnostics_equal_their_definitions(name, activation):
    bench = Bench(None, activation=name, dormant_threshold=0.5, diagnostics_every_steps=64)
    bench.observation *= 3
    measure = jax.jit(bench.method.measure)
    found = measure(bench.params, bench.state, bench.update(1))
    now, then = (bench.tree(x.weights)["critic"] for x in (bench.params, bench.initial))

    x, layer = forward(now, bench.observation, activation)[0], bench.flat(now["layers"][0])
    values = np.sqrt(np.linalg.eigvalsh(x.T @ x).clip(1e-20))
    shares, activity = values / values.sum(), abs(x).mean(0)
    expected = {
        "weight_norm": np.linalg.norm(layer),
        "distance_from_init": np.linalg.norm(layer - bench.flat(then["layers"][0])),
        "effective_rank": np.exp(-shares @ np.log(shares)),
    }
    if name == "tanh":
        expected["saturated_share"] = (abs(x) > 0.99).mean()
    else:
        expected["dormant_share"] = (activity <= 0.5 * activity.mean()).mean()
    assert all(expected.values())
    assert {key: found[f"{key}/critic/0"] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert np.isnan(list(measure(bench.params, bench.state, bench.update(2)).values())).all()
