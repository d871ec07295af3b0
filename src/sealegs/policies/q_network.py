"""Networks that estimate action values, and the noise that makes a greedy policy explore."""

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.actions import Actions
from sealegs.policies.networks import MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.settings import MLP

_DROWNING = np.float32(1e20)
"""Noise this large drowns any action value, and still cannot lift a masked action."""


class QNetwork(MLPNetwork):
    """An `MLP` whose actor ranks the actions, so that acting never runs the critic.

    With `dueling`, the actor gives advantages and the critic the state's value. Without, the actor
    gives the action values themselves, and there is no critic.
    """

    def __init__(
        self, mlp: MLP, layout: ObservationLayout, inputs: int, outputs: int, *, dueling: bool
    ) -> None:
        super().__init__(mlp, layout, inputs, outputs)
        if not dueling:
            del self.towers["critic"]

    def __call__(self, xp: Namespace, weights: Tree, x: Array) -> tuple[Array, Array]:
        if "critic" in self.towers:
            return super().__call__(xp, weights, x)
        outputs = self.actor(xp, weights, x)
        return outputs, outputs.max(-1)


def action_values(
    xp: Namespace, network: Network, actions: Actions, weights: Tree, x: Array, *, dueling: bool
) -> Array:
    """Q, shaped `[rows, outputs]`. Dueling, Q = V + A - mean(A) (Wang et al., 2016)."""
    if not dueling:
        return network.actor(xp, weights, x)
    advantages, value = network(xp, weights, x)
    choices = [advantages[:, group] for group in actions.groups]
    centred = [choice - choice.mean(-1, keepdims=True) for choice in choices]
    return value[:, None] + xp.concatenate(centred, -1)


def epsilon_greedy_noise(
    actions: Actions, rng: np.random.Generator, epsilon: Array, shape: tuple[int, ...]
) -> Array:
    """`[*shape, outputs]` noise: zero, or with chance `epsilon` enough to pick any open action."""
    explores = rng.random(shape) < epsilon
    return actions.draw_uniform_noise(rng, shape) * (explores[..., None] * _DROWNING)
