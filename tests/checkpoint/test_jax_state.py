import equinox
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax.training.train_state import TrainState

from sealegs.checkpoint import Checkpoint, CheckpointError


def assert_same_tree(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for got, wanted in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        if isinstance(wanted, jax.Array):
            assert jax.typeof(got) == jax.typeof(wanted)
        assert type(got) is type(wanted)
        assert np.all(got == wanted)


def test_arrays_keep_dtype_and_weak_type_and_keys_their_kind(tmp_path, container):
    state = {
        "arrays": [jnp.arange(6, dtype=kind).reshape(2, 3) for kind in ("bfloat16", "int4", "u4")],
        "weak": [jnp.asarray(2.5), jnp.full((2, 2), 3)],
        "keys": [jax.random.split(jax.random.key(1)), jax.random.key(2, impl="rbg")],
        "raw_key": jax.random.PRNGKey(3),
    }
    path = Checkpoint(state=state, format=container).save(tmp_path / "saved")
    assert_same_tree(Checkpoint.read_component(path, "state", map_location="cpu"), state)


def test_optax_state_keeps_its_classes_with_or_without_a_live_one(tmp_path):
    params = {"w": jnp.ones(3)}
    optimizer = optax.chain(optax.clip(1.0), optax.inject_hyperparams(optax.adam)(1e-3))
    _, state = optimizer.update(params, optimizer.init(params))
    path = Checkpoint(optimizer=state).save(tmp_path)
    assert_same_tree(Checkpoint.read_component(path, "optimizer"), state)
    result = Checkpoint(optimizer=optimizer.init(params)).load(path)
    assert_same_tree(result.values["optimizer"], state)


def test_an_equinox_model_takes_its_functions_from_the_live_one(tmp_path):
    saved, live = (equinox.nn.MLP(2, 1, 4, 1, key=jax.random.key(seed)) for seed in (0, 1))
    path = Checkpoint(model=saved).save(tmp_path)
    assert_same_tree(Checkpoint(model=live).load(path).values["model"], saved)
    weight = Checkpoint.read_component(path, "model")["layers"][0]["weight"]
    assert (weight == saved.layers[0].weight).all()
    with pytest.raises(CheckpointError, match="an object that has one in the same place"):
        Checkpoint(model=None).load(path)


def test_a_flax_train_state_is_restored(tmp_path):
    live = TrainState.create(apply_fn=jnp.dot, params={"w": jnp.ones(2)}, tx=optax.adam(0.1))
    saved = live.apply_gradients(grads=live.params)
    result = Checkpoint(state=live).load(Checkpoint(state=saved).save(tmp_path))
    assert_same_tree(result.values["state"], saved)


def test_64_bit_arrays_are_never_cut_short(tmp_path):
    with jax.enable_x64(True):
        Checkpoint(steps=jnp.array([2**40])).save(tmp_path)
        assert Checkpoint.read_component(tmp_path, "steps")[0] == 2**40
    with pytest.raises(CheckpointError, match="JAX_ENABLE_X64"):
        Checkpoint.read_component(tmp_path, "steps")
