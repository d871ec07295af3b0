"""The `env` section of a `main_config`, for each type of environment."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from sealegs.config.settings import Count, FreeForm, Label
from sealegs.entry.sections import Section


class Manager(Section):
    inert = None

    type: Literal["base", "subprocess", "env_pool"] = "base"
    """Whichever it is, the environments are stepped in turn by the process that trains."""


class EnvSection(Section):
    """What every environment has."""

    inert: ClassVar[tuple[str, ...]] = ("replay_path", "save_replay_gif", "replay_path_gif")

    collector_env_num: Count = 1
    """Environments that collect."""
    evaluator_env_num: Count = 1
    """Environments that evaluate."""
    n_evaluator_episode: Count = 4
    """Episodes in an evaluation."""
    stop_value: float | None = None
    """The run finishes once an evaluation's mean return reaches this."""
    manager: Manager
    """How the environments are stepped."""


class GymnasiumSection(EnvSection):
    env_id: Label
    """Anything that a document's `env.id` may be."""
    env_kwargs: FreeForm = Field(default_factory=dict)
    """Passed to the environment's constructor."""
    wrappers: list[Any] = Field(default_factory=list)
    """As in a document's `env.wrappers`."""


class PendulumSection(GymnasiumSection):
    act_scale: bool = True
    """Whether actions from -1 to 1 span the torques from -2 to 2."""
    continuous: bool = True
    """If not, there are 11 evenly spaced actions."""


class LunarLanderSection(GymnasiumSection):
    # Its continuous actions span -1 to 1 already, and are always clipped.
    inert = (*EnvSection.inert, "act_scale", "action_clip")


class BipedalWalkerSection(LunarLanderSection):
    rew_clip: bool = True
    """The learner is charged 10 for a fall, in place of 100."""


class CarRacingSection(LunarLanderSection):
    continuous: bool = True
    """If not, there are five actions."""


class Normalization(Section):
    inert = ("reward_discount",)

    use_norm: bool = False
    """Standardise by running statistics."""


class NoNormalization(Normalization):
    use_norm: Literal[False] = False
    """A normalised reward would also be the one that is scored."""


class MujocoSection(GymnasiumSection):
    inert = (*EnvSection.inert, "action_clip")

    norm_obs: Normalization
    """Adds Gymnasium's `NormalizeObservation`."""
    norm_reward: NoNormalization
    """Only off."""


class AtariSection(GymnasiumSection):
    inert = (*EnvSection.inert, "is_train", "collector_batch_size", "evaluator_batch_size")

    frame_stack: Count = 4
    """Frames in an observation."""


class MiniGridSection(GymnasiumSection):
    max_step: Count | None = 300
    """Episodes are cut short here, if the environment's own limit is no lower."""
    flat_obs: bool = True
    """The view and the mission as one vector."""
    full_obs: bool = False
    """The whole grid, in place of the agent's view."""


class FrozenLakeSection(GymnasiumSection):
    desc: list[str] | None = None
    """The rows of a map of your own."""
    map_name: Label | None = "4x4"
    """Or one of Gymnasium's."""
    is_slippery: bool = True
    """Whether a move can go sideways."""


class TimeLimitSection(GymnasiumSection):
    max_episode_steps: Count = 200
    """Episodes are cut short here."""
