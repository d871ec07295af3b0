"""Pulls on the weights: toward where they began, and toward zero."""

from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.settings import L2InitSettings, WeightDecaySettings
from sealegs.algorithms.parameters import Params
from sealegs.arrays import Array, Tree


class L2Init(Method):
    """loss += strength / 2 |w - w0|^2 (Kumar et al., 2023). Its state is w0."""

    def __init__(self, settings: L2InitSettings) -> None:
        self.settings = settings

    @property
    def has_loss(self) -> bool:
        return self.settings.strength > 0

    def init(self, params: Params) -> Array:
        return params.weights

    def loss(self, weights: Array, state: Array, update: Update, index: Array) -> Array:
        return self.settings.strength / 2 * (self.host.regularized * (weights - state) ** 2).sum()


class WeightDecay(Method):
    """loss += strength / 2 |w|^2. Decoupled, w -= learning_rate strength w after each step."""

    def __init__(self, settings: WeightDecaySettings) -> None:
        self.settings = settings

    @property
    def has_loss(self) -> bool:
        return self.settings.strength > 0 and not self.settings.decoupled

    def loss(self, weights: Array, state: Tree, update: Update, index: Array) -> Array:
        return self.settings.strength / 2 * (self.host.regularized * weights**2).sum()

    def after_step(self, weights: Array, state: Tree, learning_rate: Array | float) -> Array:
        if not (self.settings.decoupled and self.settings.strength):
            return weights
        return weights - learning_rate * self.settings.strength * self.host.regularized * weights
