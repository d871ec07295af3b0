"""Least-squares models of what a step leads to, whose errors show when the environment has changed.

The detector and `ppo_lcm` share them. They run on NumPy or JAX, and need nothing else.
"""

from itertools import combinations_with_replacement, product
from typing import TypedDict

import numpy as np

from sealegs.arrays import Array, Namespace

ERROR_CLIP = np.float32(4)
"""A mean of standardised errors holds each within this, so that one outlier does not decide."""

_WIDEST, _PROJECTED = 48, 32
_MOST_CROSS_TERMS, _MOST_SQUARED = 64, 6

_PRIOR_ROWS, _LEAST_RIDGE = 4, 1e-3
_NEGLIGIBLE = 0.1
"""An error below this share of its outcome's deviation is no surprise, however exact the fit."""


class Frame(TypedDict):
    """Fixed units for observations. Unlike a normaliser's, they keep old fits valid."""

    shift: Array
    scale: Array
    is_set: Array


class Transitions:
    """Turns steps into rows of `inputs` regressors followed by `outputs` outcomes.

    The regressors are the observation and the action and, where these are few, their products.
    The outcomes are the change in the observation, and the reward. A wide observation or action
    is first projected on fixed random directions.
    """

    def __init__(self, observation_size: int, action_size: int) -> None:
        self._observation_size = observation_size
        self._projections = _projection(observation_size), _projection(action_size)
        seen, acted = (n if n <= _WIDEST else _PROJECTED for n in (observation_size, action_size))
        terms: list[tuple[int, ...]] = [(index,) for index in range(seen + acted)]
        if seen * acted <= _MOST_CROSS_TERMS:
            terms += product(range(seen), range(seen, seen + acted))
        if seen <= _MOST_SQUARED:
            terms += combinations_with_replacement(range(seen), 2)
        self.inputs, self.outputs = len(terms), seen + 1
        self.flags = np.zeros(self.inputs, np.float32)
        """Marks the action's own regressors."""
        self.flags[seen : seen + acted] = 1
        terms += [(seen + acted + index,) for index in range(self.outputs)]

        # Two matrix products pick the factors, which on NumPy costs less than indexing.
        plain = np.eye(seen + acted + self.outputs, dtype=np.float32)
        self._alone = np.array([[len(term) == 1 for term in terms]], np.float32)
        self._left = np.ascontiguousarray(plain[:, [term[0] for term in terms]])
        self._right = np.ascontiguousarray(
            plain[:, [term[-1] for term in terms]] * (1 - self._alone)
        )
        self._has_products = len(terms) > len(plain)

    def blank_frame(self) -> Frame:
        zeros = np.zeros((1, self._observation_size), np.float32)
        return Frame(shift=zeros, scale=zeros + 1, is_set=np.array(False))

    def framed(self, xp: Namespace, frame: Frame, observation: Array) -> Frame:
        """`frame` or, if it is still blank, the mean and deviation of these observations."""
        mean, deviation = observation.mean(0), observation.std(0)
        scale = 1 / xp.where(deviation > 1e-5 * abs(mean) + 1e-12, deviation, 1)
        return Frame(
            shift=xp.where(frame["is_set"], frame["shift"], mean),
            scale=xp.where(frame["is_set"], frame["scale"], scale),
            is_set=xp.array(True),
        )

    def rows(
        self,
        xp: Namespace,
        frame: Frame,
        observation: Array,
        action: Array,
        reward: Array,
        next_observation: Array,
    ) -> Array:
        """`[rows, inputs + outputs]`. `action` is as `Actions.features` gives it."""
        change = (next_observation - observation) * frame["scale"]
        observation = (observation - frame["shift"]) * frame["scale"]
        for_observations, for_actions = self._projections
        if for_observations is not None:
            observation, change = observation.dot(for_observations), change.dot(for_observations)
        if for_actions is not None:
            action = action.dot(for_actions)
        plain = xp.concatenate([observation, action, change, reward[:, None]], 1)
        if not self._has_products:
            return plain
        return plain.dot(self._left) * (plain.dot(self._right) + self._alone)


class Model(TypedDict):
    """The running moments of some rows, and the fit that follows from them."""

    count: Array
    mean: Array
    covariance: Array
    weight: Array
    bias: Array
    """`rows @ weight + bias` is each outcome's error, in units of `scale`."""
    scale: Array


def blank_model(transitions: Transitions) -> Model:
    size, outputs = transitions.inputs + transitions.outputs, transitions.outputs
    return Model(
        count=np.zeros((), np.float32),
        mean=np.zeros(size, np.float32),
        covariance=np.zeros((size, size), np.float32),
        weight=np.zeros((size, outputs), np.float32),
        bias=np.zeros(outputs, np.float32),
        scale=np.zeros(outputs, np.float32),
    )


def errors(model: Model, rows: Array) -> Array:
    """`[rows, outputs]` standardised errors. A blank model makes none."""
    return rows.dot(model["weight"]) + model["bias"]


def fitted(
    xp: Namespace, transitions: Transitions, model: Model, rows: Array, used: Array, horizon: int
) -> Model:
    """Ridge regression, with the `used` rows added. Past `horizon` rows, the oldest fade."""
    added = used.sum(dtype=xp.float32)
    weights = used / added
    batch_mean = weights.dot(rows)
    centred, gap = rows - batch_mean, batch_mean - model["mean"]
    count = xp.minimum(model["count"] + added, horizon)
    share = added / count
    mean = model["mean"] + share * gap
    batch = (centred.T * weights).dot(centred) + (1 - share) * gap[:, None] * gap
    covariance = (1 - share) * model["covariance"] + share * batch

    inputs, variance = transitions.inputs, xp.diagonal(covariance)
    prior = (variance[:inputs] + transitions.flags / 4) * _PRIOR_ROWS / count
    ridge = prior + _LEAST_RIDGE * variance[:inputs] + 1e-8
    # Solved as correlations, because 32-bit floats cannot afford regressors of unlike scales.
    unit = 1 / xp.sqrt(variance[:inputs] + ridge)[:, None]
    gram = (covariance[:inputs, :inputs] + xp.diag(ridge)) * unit * unit.T
    cross = covariance[:inputs, inputs:]
    slopes = unit * xp.linalg.solve(gram, unit * cross)

    unexplained = xp.maximum(variance[inputs:] - (slopes * cross).sum(0), 0)
    floor = _NEGLIGIBLE**2 * variance[inputs:] + 1e-6 * mean[inputs:] ** 2 + 1e-10
    scale = xp.sqrt(unexplained + floor)
    weight = xp.concatenate([-slopes, xp.eye(transitions.outputs, dtype=xp.float32)]) / scale
    bias = -mean.dot(weight)
    return Model(
        count=count, mean=mean, covariance=covariance, weight=weight, bias=bias, scale=scale
    )


def _projection(size: int) -> Array | None:
    if size <= _WIDEST:
        return None
    # Saved policies depend on these signs, so they come from raw bits, which NumPy keeps stable.
    signs = np.where(np.random.PCG64(0).random_raw((size, _PROJECTED)) >> 63, 1, -1)
    return np.asarray(signs / np.sqrt(size), np.float32)
