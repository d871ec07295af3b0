"""The components that serve any environment."""

from sealegs.arrays import Array, Namespace
from sealegs.config.settings import Label, Settings
from sealegs.rewards.component import Component, RewardStep


class EnvReward(Component):
    """The environment's own reward."""

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return step.reward


class InfoSettings(Settings):
    """Any number that the environment publishes."""

    key: Label
    """The `info` key to read. True counts as 1 and false as 0."""


class Info(Component):
    def __init__(self, settings: InfoSettings) -> None:
        self.key = self.qualifier = settings.key
        self.signals = {settings.key: "the value of the term"}

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return step.info[self.key]


class Termination(Component):
    """-1 on the step that terminates an episode. Running out of time costs nothing."""

    clip = (-1.0, 0.0)

    def value(self, xp: Namespace, step: RewardStep) -> Array:
        return xp.where(step.terminated, -1.0, 0.0)
