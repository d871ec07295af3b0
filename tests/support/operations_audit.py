"""Driving an operations world under arbitrary policies, and auditing what it reports."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.heuristic.rules import SCORES, rule_params
from sealegs.algorithms.heuristic.settings import HeuristicSettings
from sealegs.envs.axes import Weights
from sealegs.envs.axes.table import starting_values
from sealegs.envs.operations.conditions import AXES
from sealegs.envs.operations.inbound import Inbound
from sealegs.envs.operations.outbound import Outbound

WORLDS = {"outbound": Outbound, "inbound": Inbound}
STRETCH_STEPS = 5_000
STATE_BOUND = 50_000


class Behaviour(NamedTuple):
    """A policy, as the weights of the things that go into each action's score."""

    preferences: np.ndarray
    reactions: np.ndarray
    """`[observation, action]`."""
    randomness: float = 0.0
    rule_following: float = 0.0
    obeys_mask: bool = True


class Drive:
    """One life of a world. `policy` and `axes` may change between its stretches."""

    def __init__(self, name, seed=0):
        self.name, self.world = name, WORLDS[name]()
        self._key = jax.random.key(seed)
        self._stretches = 0
        self.state, self._observation, info = self.world.reset(self._key, {})
        self._levels = {key: float(value) for key, value in info.items()}

    def policy(self, *preferred, **weights):
        """A policy that takes the first allowed of the `preferred` actions, or else waits."""
        names = self.world.action_names
        preferences = np.zeros(len(names), np.float32)
        for rank, action in enumerate(reversed(preferred), 1):
            preferences[names.index(action)] = 100 * rank
        reactions = np.zeros((self.world.fields.size, len(names)), np.float32)
        return Behaviour(preferences, reactions, **weights)

    def arbitrary_policy(self, rng):
        blank = self.policy()
        return Behaviour(
            rng.normal(0, rng.choice([0, 1, 10]), blank.preferences.shape).astype(np.float32),
            rng.normal(0, rng.choice([0, 1, 10]), blank.reactions.shape).astype(np.float32),
            randomness=float(rng.choice([0, 1])),
            rule_following=float(rng.random() < 0.2),
            obeys_mask=bool(rng.random() < 0.7),
        )

    def run(self, policy, **axes):
        """The next stretch, audited, as a column for each signal."""
        params = starting_values(WORLDS[self.name](**axes).axes)
        key, self._stretches = jax.random.fold_in(self._key, self._stretches), self._stretches + 1
        carry, columns = _stretch(self.name, (self.state, self._observation), policy, params, key)
        self.state, self._observation = carry
        columns = {name: np.asarray(column, np.float64) for name, column in columns.items()}
        changes = {key: np.diff(columns[key], prepend=old) for key, old in self._levels.items()}
        audit(columns, changes)
        self._levels = {key: columns[key][-1] for key in self._levels}
        return columns


def arbitrary_axes(rng):
    """Some of the axes, each at one end of its range or anywhere between."""
    axes = {}
    for name, axis in AXES.items():
        if isinstance(axis, Weights):
            weights = rng.dirichlet(np.full(len(axis.default), rng.choice([0.05, 1])))
            axes[name] = dict(zip(axis.default, weights.tolist(), strict=True))
        else:
            axes[name] = float(rng.choice([axis.low, axis.high, rng.uniform(axis.low, axis.high)]))
    return {name: value for name, value in axes.items() if rng.random() < 0.6}


def audit(x, change):
    """Check exactly, at every step, that each stock moved by its flows and stayed in bounds."""
    same = np.testing.assert_array_equal
    same(change["backlog"], x["work_arrived"] - x["work_completed"] - x["work_lost"])
    raised = x["incidents_arrived"] - x["incidents_blocked"] + x["incidents_cascaded"]
    same(change["open_incidents"], raised - x["incidents_resolved"] - x["incidents_lost"])
    same(raised > 0, x["incident_severity"] > 0)
    same(x["net_balance_change"], x["revenue"] - x["actual_cost"])
    net_change = change["cash"] + change["receivables"] - change["payables"]
    same(net_change, x["net_balance_change"] - x["cash_swept"])
    assert (x["late_backlog"] <= x["backlog"]).all()
    assert (change["late_backlog"] <= x["newly_late"]).all()
    assert all(np.isfinite(column).all() for column in x.values())
    assert x["least_state"].min() >= 0
    assert x["greatest_state"].max() <= STATE_BOUND
    assert 0 <= x["observation"].min() <= x["observation"].max() <= 1


@functools.partial(jax.jit, static_argnums=0)
def _stretch(name, carry, policy, params, key):
    world, rule = WORLDS[name](), SCORES[name]

    def step(carry, drawn):
        (state, observation), (noise, gumbel) = carry, drawn
        scores = policy.preferences + observation @ policy.reactions + policy.randomness * gumbel
        scores += policy.rule_following * rule(jnp, rule_params(HeuristicSettings()), observation)
        allowed = world.action_mask(state) | ~policy.obeys_mask
        action = jnp.where(allowed, scores, -jnp.inf).argmax()
        outcome = world.step(state, action, params, noise)
        numbers = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(outcome.state)])
        return (outcome.state, outcome.observation), {
            **outcome.info,
            "action": action,
            "reward": outcome.reward,
            "observation": outcome.observation,
            "least_state": numbers.min(),
            "greatest_state": numbers.max(),
        }

    world_key, policy_key = jax.random.split(key)
    noise = jax.vmap(world.draw)(jax.random.split(world_key, STRETCH_STEPS))
    gumbel = jax.random.gumbel(policy_key, (STRETCH_STEPS, len(world.action_names)))
    return jax.lax.scan(step, carry, (noise, gumbel))
