"""The network that `algorithm.policy` names."""

from typing import Any

from sealegs.config.experiment import FactoryConfig
from sealegs.config.factories import call_factory
from sealegs.errors import SettingError
from sealegs.policies.networks import MLP, MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout


def custom_network(
    factory: FactoryConfig, env: Any, layout: ObservationLayout, inputs: int, outputs: int
) -> Network:
    """Call the user's factory, and adapt what it returns to `[rows, inputs]` and `outputs`."""
    made = call_factory(
        factory.id,
        factory.kwargs,
        observation_space=env.observation_space,
        action_space=env.action_space,
    )
    if isinstance(made, MLP):
        return MLPNetwork(made, layout, inputs, outputs)
    raise SettingError(("id",), f"{factory.id} returned a {type(made).__name__}, not a network")
