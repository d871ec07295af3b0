"""The settings of the `scripted` backend."""

from pydantic import Field

from sealegs.config.settings import FreeForm, Label, Natural, Settings


class ScriptedSettings(Settings):
    """A Python function of your own that chooses each action, as a baseline."""

    rule: Label
    """A dotted `package.module:function`, which is given the observation and returns the action."""
    kwargs: FreeForm = Field(default_factory=dict)
    """Passed to the rule at every step."""
    seed: Natural = 0
    """Seeds the `rng` that a rule is given if it names one."""
