"""The bridge's gradients, against those of the same network written in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import worlds

from sealegs.config.schemas.environment import FactoryConfig
from sealegs.policies.custom import custom_network
from sealegs.policies.spaces import observation_layout

ROWS = np.random.default_rng(0).standard_normal((2, 9, 3), np.float32)


@pytest.fixture(scope="module")
def network():
    env = worlds.Echo()
    layout = observation_layout(env.observation_space)
    return custom_network(FactoryConfig(id="torch_networks:ActorCritic"), env, layout, 3, 4)


def twin_of(network):
    offset = network.bridge.module.offset.numpy()

    def twin(xp, weights, x):
        def linear(name, x):
            return x @ weights["module"][f"{name}.weight"].T + weights["module"][f"{name}.bias"]

        hidden = jnp.tanh(linear("trunk", x) + offset)
        return linear("actor", hidden), linear("critic", hidden)[:, 0]

    return twin


def loss(network, weights, x):
    logits, value = network(jnp, weights, x)
    return (jax.nn.log_softmax(logits)[:, 1] * 3 + (value - 1) ** 2).mean()


def plain(network, weights, other):
    return jax.value_and_grad(loss, 1)(network, weights, ROWS[0])


def per_sample(network, weights, other):
    return jax.vmap(lambda row: jax.grad(loss, 1)(network, weights, row[None]))(ROWS[0])


def on_two_batches(network, weights, other):
    return jax.grad(lambda w: loss(network, w, ROWS[0]) * loss(network, w, ROWS[1, :4]))(weights)


def with_two_sets_of_weights(network, weights, other):
    def gap(one, other):
        return ((network(jnp, one, ROWS[0])[0] - network(jnp, other, ROWS[0])[0]) ** 2).sum()

    return jax.grad(gap, (0, 1))(weights, other)


def through_its_own_input(network, weights, other):
    def twice(weights, x):
        return loss(network, weights, network(jnp, weights, x)[0][:, :3])

    return jax.grad(twice, (0, 1))(weights, ROWS[0])


@pytest.mark.parametrize(
    "gradient", [plain, per_sample, on_two_batches, with_two_sets_of_weights, through_its_own_input]
)
def test_gradients_equal_those_of_the_same_network_in_jax(network, gradient):
    weights = [network.init(np.random.default_rng(seed)) for seed in (0, 1)]
    found, expected = (
        jax.tree.leaves(jax.jit(lambda *w, each=each: gradient(each, *w))(*weights))
        for each in (network, twin_of(network))
    )
    assert max(abs(x).max() for x in expected) > 0.1
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-5, atol=1e-6)


def test_acting_follows_the_weights_after_a_callback_has_loaded_others(network):
    one, other = (network.init(np.random.default_rng(seed)) for seed in (0, 1))
    before = network.actor(np, one, ROWS[0])
    elsewhere = network.actor(jnp, other, ROWS[0]).block_until_ready()
    np.testing.assert_array_equal(network.actor(np, one, ROWS[0]), before)
    assert not np.allclose(elsewhere, before)
