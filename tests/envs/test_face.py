import copy

import compiled_worlds
import gymnasium
import jax.numpy as jnp
import numpy as np
import pytest
from experiments import experiment, regime, train
from gymnasium.utils.env_checker import check_env

from sealegs.config import ScheduleConfig
from sealegs.envs.compiled import Start
from sealegs.envs.gymnasium_adapter import GymnasiumAdapter
from sealegs.errors import InputError

each_world = pytest.mark.parametrize("world", ["sealegs/Outbound-v0", "sealegs/Inbound-v0"])

SCHEDULE = {
    "shift_mode": "linear_drift",
    "drift_window": 40,
    "regimes": [
        regime("calm", 100, ticket_arrival_rate=0.05),
        regime("storm", 300, ticket_arrival_rate=0.7, job_duration_distribution={"long": 1}),
        regime("calm_again", alias_of="calm"),
    ],
}


def play(env, steps, seed=0):
    """What `step` returns under random allowed actions."""
    rng = np.random.default_rng(seed)
    masks = env.unwrapped.action_masks
    return [env.step(rng.choice(np.flatnonzero(masks()))) for _ in range(steps)]


def started(world, seed=0, **kwargs):
    env = gymnasium.make(world, **kwargs).unwrapped
    env.reset(seed=seed)
    return env


@each_world
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_finds_nothing_to_say(world):
    check_env(gymnasium.make(world).unwrapped)


@each_world
def test_the_face_gives_the_compiled_trajectory_for_the_same_seed_and_actions(world):
    kwargs = {"schedule": SCHEDULE, "demand_surge_multiplier": 1.2}
    face = started(world, seed=7, **kwargs)
    signals = [key for key, x in play(face, 1)[0][-1].items() if isinstance(x, float)]
    document = experiment(world, kwargs, steps=512, run={"seed": 7}, trace={"info_keys": signals})
    trace = train(document).trace

    face.reset(seed=7)
    _, rewards, terminated, truncated, infos = zip(*map(face.step, trace["action"]), strict=True)
    np.testing.assert_array_equal(np.float32(rewards), np.float32(trace["reward"]))
    assert [info["regime"] for info in infos] == trace["regime_id"].to_list()
    assert [info["regime_origin"] for info in infos] == trace["regime_origin"].to_list()
    assert len(signals) > 20
    for key in signals:
        compiled = np.float32(trace["info"].struct[key])
        np.testing.assert_array_equal(np.float32([info[key] for info in infos]), compiled, key)
    assert not any(terminated + truncated)
    assert not any(info["invalid_action"] for info in infos)


@each_world
def test_a_saved_state_carries_on_in_another_face(world):
    face, other = started(world, schedule=SCHEDULE), started(world, seed=1, schedule=SCHEDULE)
    play(face, 80)
    saved = face.state_dict()
    expected = play(face, 60)
    other.load_state_dict(saved)
    np.testing.assert_equal(play(other, 60), expected)


def test_a_copy_lives_a_life_of_its_own():
    face = started("sealegs/Inbound-v0", schedule=SCHEDULE)
    play(face, 80)
    twin = copy.deepcopy(face)
    np.testing.assert_equal(play(face, 30), play(twin, 30))


def test_the_state_of_another_world_is_refused():
    saved = started("sealegs/Outbound-v0").state_dict()
    with pytest.raises(ValueError, match="another kind of environment"):
        started("sealegs/Inbound-v0").load_state_dict(saved)


def test_an_applied_regime_acts_at_once_and_is_checked():
    face = started("sealegs/Outbound-v0", ticket_arrival_rate=0)
    face.apply_regime({"ticket_arrival_rate": 1})
    assert all(step[-1]["incidents_arrived"] for step in play(face, 20))
    face.apply_regime({})
    assert not any(step[-1]["incidents_arrived"] for step in play(face, 20))
    with pytest.raises(InputError, match="Did you mean 'ticket_arrival_rate'"):
        face.apply_regime({"ticket_rate": 1})
    with pytest.raises(InputError, match="ticket_arrival_rate: must be at most 1"):
        face.apply_regime({"ticket_arrival_rate": 2})


class Remembering(compiled_worlds.Gauge):
    """Pays the `level` that its episode began under."""

    schedule = ScheduleConfig.parse({"regimes": [regime("a", 5), regime("b", level=2)]})

    def reset(self, key, params):
        return Start({"age": 0, "level": params["level"]}, jnp.zeros(2))

    def step(self, state, action, params, noise):
        outcome = super().step({"hoard": 0, **state}, action, params, noise)
        after = state | {"age": outcome.state["age"]}
        return outcome._replace(state=after, reward=state["level"])


def test_a_reset_takes_the_regime_of_the_step_that_follows_it():
    face = GymnasiumAdapter(Remembering(length=5))
    face.reset(seed=0)
    assert [face.step(0)[1:3] for _ in range(5)] == [(1, False)] * 4 + [(1, True)]
    assert face.reset()[1]["regime"] == "b"
    assert face.step(0)[1] == 2


@pytest.mark.parametrize("action", [-1, 14, 1.5])
def test_an_action_outside_the_space_is_refused(action):
    with pytest.raises(ValueError, match=r"is not in Discrete\(14\)"):
        started("sealegs/Outbound-v0").step(action)


def test_only_a_world_with_masks_offers_them():
    face = gymnasium.make("sealegs/Inbound-v0").unwrapped
    _, info = face.reset(seed=0)
    assert np.flatnonzero(face.action_masks()).tolist() == [0]
    assert face.action_space.sample(info["action_mask"]) == 0
    assert not hasattr(GymnasiumAdapter(compiled_worlds.Gauge()), "action_masks")


@each_world
def test_stable_baselines3_trains_on_the_face(world):
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", world, n_steps=64, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    model.learn(128)
    after = model.policy.parameters_to_vector()
    assert model.num_timesteps == 128
    assert np.isfinite(after).all()
    assert (before != after).any()
