"""Several environments in one lifetime, as Gymnasium environments and as compiled ones."""

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
from experiments import experiment, regime, train
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from sealegs.config.schemas.environment import EnvConfig
from sealegs.envs.building import as_gymnasium, build_env
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.restoring.methods import restoring_method
from sealegs.envs.variants.spaces import common_spaces
from sealegs.envs.variants.switching import switch
from sealegs.errors import InputError

KINDS = pytest.mark.parametrize("kind", ["Room", "CompiledRoom"])


def rooms(kind, **large):
    return {
        "id": f"rooms:{kind}",
        "variants": {"small": {}, "large": {"kwargs": {"size": 4, "level": 10.0, **large}}},
    }


def tour(**large):
    return [
        regime("a", 25),
        regime("b", 33, variant="large", **large),
        regime("c", variant="small"),
    ]


def where(trace, column):
    return trace.filter(column)["step"].to_list()


@KINDS
def test_a_switch_truncates_the_episode_on_its_exact_step(kind):
    trace = train(experiment(rooms(kind), regimes=tour(), trace={"info_keys": ["age"]})).trace
    assert trace["reward"].to_list() == [1.0] * 25 + [10.0] * 33 + [1.0] * 70
    assert where(trace, "truncated") == [24, 57]
    assert where(trace, "terminated")[:6] == [9, 19, 34, 44, 54, 67]
    assert trace["info"].struct.field("age")[23:27].to_list() == [4, 5, 1, 2]


@KINDS
def test_actions_that_a_variant_lacks_are_never_taken(kind):
    trace = train(experiment(rooms(kind), regimes=tour())).trace
    taken = {label: set(rows["action"]) for (label,), rows in trace.group_by("regime_id")}
    assert taken == {"a": {0, 1}, "b": {0, 1, 2, 3}, "c": {0, 1}}


@KINDS
def test_a_variants_own_mask_is_kept(kind):
    trace = train(experiment(rooms(kind, locked=1), regimes=tour())).trace
    assert set(trace.filter(regime_id="b")["action"]) == {0, 2, 3}
    assert set(trace.filter(regime_id="c")["action"]) == {0, 1}


@KINDS
def test_observations_are_padded_with_zeros(kind):
    built = build_env(EnvConfig.parse(rooms(kind)), ["variant"])
    assert isinstance(built, CompiledEnv) == (kind == "CompiledRoom")
    env = as_gymnasium(built)
    assert env.reset(seed=0)[0].tolist() == [[1, 1, 0, 0]] * 2
    assert env.action_masks().tolist() == [True, True, False, False]
    env.apply_regime({"variant": "large"})
    assert env.step(0)[0].tolist() == [[2, 2, 0, 0]] * 2  # it takes a reset to change
    observation, _ = env.reset()
    assert observation.tolist() == [[1, 1, 1, 1]] * 2
    assert observation in env.observation_space


@KINDS
def test_an_axis_reaches_the_variant_in_play_and_falls_back_to_its_own_start(kind):
    entries = [
        regime("a", 10, level=3.0),
        regime("b", 10, variant="large"),
        regime("c", 5, variant="large", level=4.0),
        regime("d"),
    ]
    trace = train(experiment(rooms(kind), regimes=entries)).trace
    assert trace["reward"][:30].to_list() == [3] * 10 + [10] * 10 + [4] * 5 + [1] * 5


@KINDS
def test_each_copy_can_finish_its_episode_first(kind):
    schedule = {
        "regimes": [regime("a", 40), regime("b", variant="large")],
        "wait_for_episode_end": True,
    }
    env = {**rooms(kind), "kwargs": {"length": None}}
    trace = train(experiment(env, regimes=schedule, steps=256, rollout={"num_envs": 4})).trace
    assert not trace["truncated"].any()
    assert (trace["reward"] == trace["regime_id"].replace_strict({"a": 1, "b": 10})).all()
    assert (
        trace.group_by("env_index", "episode").agg(pl.col("reward").n_unique())["reward"].max() == 1
    )
    arrivals = trace.filter(regime_id="b").group_by("env_index").agg(pl.col("step").min() // 4)
    assert arrivals["step"].min() >= 10
    assert arrivals["step"].n_unique() > 1


@KINDS
def test_evaluation_scores_every_variant(kind):
    document = experiment(rooms(kind), regimes=tour(), evaluation={"episodes": 2})
    scores = train(document).evaluations
    assert set(scores.select("regime_id", "score").rows()) == {("a", 10), ("b", 100), ("c", 10)}


def test_compiled_and_gymnasium_variants_mix():
    env = {
        "variants": {
            "small": "rooms:CompiledRoom",
            "large": {"id": "rooms:Room", "kwargs": {"level": 10.0}},
        }
    }
    trace = train(experiment(env, regimes=tour())).trace
    assert trace["reward"].to_list() == [1.0] * 25 + [10.0] * 33 + [1.0] * 70


def test_a_gymnax_variant_plays_as_it_does_alone():
    games = {"variants": {"small": "gymnax/MountainCar-v0", "large": "gymnax/CartPole-v1"}}
    both = as_gymnasium(build_env(EnvConfig.parse(games)))
    alone = as_gymnasium(build_env(EnvConfig(id="gymnax/CartPole-v1")))
    both.apply_regime({"variant": "large", "length": 0.7})
    alone.apply_regime({"length": 0.7})
    seen = [[env.reset(seed=3)[0], *(env.step(1)[0] for _ in range(8))] for env in (both, alone)]
    np.testing.assert_allclose(*seen, rtol=1e-6)


def test_continuous_variants_take_their_own_controls_within_their_own_bounds():
    class Arm:
        def __init__(self, joints, reach):
            self.observation_space = spaces.Dict(
                at=spaces.Box(1, 2, (joints,)), mode=spaces.Discrete(joints)
            )
            self.action_space = spaces.Box(-reach, reach, (joints,))

    observations, actions, fits = common_spaces({"short": Arm(2, 1), "long": Arm(3, 5)})
    assert actions == spaces.Box(-5, 5, (3,))
    assert fits["short"].action(np, np.float32([4, -0.5, 3])).tolist() == [1, -0.5]
    seen = fits["short"].observation(np, {"at": np.float32([1, 2]), "mode": 1})
    assert seen["at"].tolist() == [1, 2, 0]
    assert seen in observations


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(-3, 3)), min_size=2, max_size=4))
def test_a_mask_allows_exactly_the_variants_own_actions(sizes):
    class Pad:
        def __init__(self, n, start):
            self.observation_space = self.action_space = spaces.Discrete(n, start=start)

    envs = {str(index): Pad(*size) for index, size in enumerate(sizes)}
    _, common, fits = common_spaces(envs)
    for name, env in envs.items():
        allowed = [
            action in env.action_space for action in range(common.start, common.start + common.n)
        ]
        assert fits[name].mask(np, None).tolist() == allowed
        assert sum(allowed) == env.action_space.n


@pytest.mark.parametrize("chosen", [[[1, 1, 1], [1, 1, 1]], [[0, 2, 0], [2, 2, 0]]])
def test_a_batch_runs_only_the_branches_that_it_chose(chosen):
    ran = set()

    def branch(number):
        def run(x):
            jax.debug.callback(lambda: ran.add(number))
            return x + 10 * number

        return run

    def one(index, x):
        return switch([branch(number) for number in range(3)], index, x)

    values = jnp.arange(6).reshape(2, 3)
    result = jax.jit(jax.vmap(jax.vmap(one)))(jnp.array(chosen), values)
    np.testing.assert_array_equal(result, values + 10 * np.array(chosen))
    jax.effects_barrier()
    assert ran == set(np.ravel(chosen))


def test_the_env_section_itself_is_the_starting_variant():
    config = EnvConfig.parse(
        {
            "id": "A",
            "kwargs": {"x": 1, "y": 2},
            "wrappers": ["ClipAction"],
            "variants": {"near": {"kwargs": {"y": 3}}, "far": {"id": "B", "wrappers": []}},
        }
    )
    built = {name: (x.id, x.kwargs, len(x.wrappers)) for name, x in config.each_variant().items()}
    assert list(built.items()) == [
        ("default", ("A", {"x": 1, "y": 2}, 1)),
        ("near", ("A", {"x": 1, "y": 3}, 1)),
        ("far", ("B", {}, 0)),
    ]
    listed = EnvConfig.parse({"variants": {"one": {"id": "A", "kwargs": {"x": 1}}, "two": "B"}})
    assert list(listed.each_variant()) == ["one", "two"]
    assert EnvConfig.parse(listed.to_dict()) == listed


@pytest.mark.parametrize(
    ("variants", "method"),
    [
        ({"a": "CartPole-v1", "b": "Acrobot-v1"}, "replay_episode"),
        ({"a": "worlds:SavingHoarder", "b": "worlds:SavingHoarder"}, "snapshot"),
        ({"a": "CartPole-v1", "b": "worlds:SavingHoarder"}, "replay_all"),
    ],
)
def test_variants_are_restored_by_the_cheapest_way_that_all_allow(variants, method):
    assert restoring_method(build_env(EnvConfig.parse({"variants": variants}))) == method


@pytest.mark.parametrize(
    ("variants", "axes", "message"),
    [
        ({"b": "Pendulum-v1"}, {}, r"env.variants.b: its action space Box.* cannot be padded"),
        ({"b": "FrozenLake-v1"}, {}, r"env.variants.b: its observation space Discrete\(16\)"),
        ({"b": "Acrobt-v1"}, {}, "env.variants.b.id: unknown environment.*Acrobot-v1"),
        ({"b": {"kwarg": {}}}, {}, "env.variants.b.kwarg: unknown key"),
        ({"default": "Acrobot-v1"}, {}, "env.variants.default: this name is kept"),
        ({"acrobot": "Acrobot-v1"}, {"variant": "acrobat"}, "Did you mean 'acrobot'"),
        ({"b": "Acrobot-v1"}, {"varient": "b"}, "Did you mean 'variant'"),
        ({"b": "Acrobot-v1"}, {"LINK_LENGTH_2": 2}, "in 'b', it only affects drawing"),
        ({f"v{n}": {} for n in range(257)}, {}, "more than the limit of 256"),
    ],
)
def test_mistakes_are_named_before_the_run(variants, axes, message):
    env = {"id": "CartPole-v1", "variants": variants}
    with pytest.raises(InputError, match=message):
        train(experiment(env, regimes=[regime("a", 10), regime("b", **axes)]))


def test_a_switch_needs_leave_to_reset():
    with pytest.raises(InputError, match=r"rollout\.auto_reset: the axis variant needs episodes"):
        train(experiment(rooms("Room"), regimes=tour(), rollout={"auto_reset": False}))
