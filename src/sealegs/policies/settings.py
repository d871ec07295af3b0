"""The settings of our own network. They live apart from it, so that acting needs no Pydantic."""

from pydantic import Field

from sealegs.config.settings import Count, Settings
from sealegs.policies.activations import Activation
from sealegs.policies.layers import Initializer
from sealegs.policies.tower import LayerStyle


class MLP(Settings):
    """Our own network: an actor and a critic of dense layers, with an encoder for each image."""

    hidden_sizes: list[Count] = Field(default=[64, 64])
    """The hidden layers of the actor, and of the critic."""
    shared_sizes: list[Count] = Field(default=[])
    """Layers that the two share, before their own."""
    critic_sizes: list[Count] | None = None
    """The critic's own hidden layers, where they differ from `hidden_sizes`."""
    squash_outputs: bool = False
    """Pass the actor's outputs through tanh, which keeps a Box action's mean within its bounds."""
    activation: Activation = "tanh"
    """The hidden layers' activation."""
    layer_norm: bool = False
    """Apply LayerNorm before each hidden activation."""
    initializer: Initializer = "orthogonal"
    """How weights are drawn: orthogonal, or uniform within 1/sqrt(inputs)."""

    @property
    def style(self) -> LayerStyle:
        return LayerStyle(self.activation, self.layer_norm, self.initializer)
