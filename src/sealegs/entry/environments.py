"""Environment types: each one says which `env` section its own stands for."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from sealegs.config.schemas.environment import EnvConfig
from sealegs.config.settings import Count, FreeForm, Label
from sealegs.entry.sections import Component, Section

if TYPE_CHECKING:
    from sealegs.envs.layers import Env

_PENDULUM_TORQUES = 11


class Manager(Section):
    inert = None

    type: Literal["base", "subprocess"] = "base"
    """Either way, the environments are stepped in turn by the process that trains."""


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


class GymnasiumEnv(Component):
    """The environment that `env_id` names."""

    section: ClassVar[type[Section]] = GymnasiumSection
    config: ClassVar = {"type": "gymnasium", **GymnasiumSection.default_config()}

    terminates = True
    """Whether an episode can end in any other way than by a time limit."""

    def env(self) -> dict[str, Any]:
        """The `env` section of the experiment."""
        fields = self.fields
        return {
            "id": fields.env_id,
            "kwargs": {**fields.env_kwargs},
            "wrappers": [*fields.wrappers],
        }

    def make(self) -> "Env":
        """One environment, for a loop of your own."""
        from sealegs.envs.building import as_gymnasium, build_env

        return as_gymnasium(build_env(EnvConfig.parse(self.env())))


class CartPoleEnv(GymnasiumEnv):
    """CartPole-v0, which is v1 with episodes of 200 steps."""

    config: ClassVar = {
        "type": "cartpole",
        "env_id": "CartPole-v1",
        "env_kwargs": {"max_episode_steps": 200},
    }


class AcrobotEnv(GymnasiumEnv):
    config: ClassVar = {"type": "acrobot", "env_id": "Acrobot-v1"}


class MountainCarEnv(GymnasiumEnv):
    config: ClassVar = {"type": "mountain_car", "env_id": "MountainCar-v0"}


class PendulumEnv(GymnasiumEnv):
    section = PendulumSection
    config: ClassVar = {"type": "pendulum", "env_id": "Pendulum-v1", **section.default_config()}
    terminates = False

    def env(self) -> dict[str, Any]:
        env, fields = super().env(), self.fields
        if not fields.continuous:
            spacing = {"count": _PENDULUM_TORQUES, "limit": 2.0 if fields.act_scale else 1.0}
            env["wrappers"].insert(
                0, {"id": "sealegs.entry.wrappers:EvenActions", "kwargs": spacing}
            )
        elif not fields.act_scale:
            # Its space has no bounds, so the policy's outputs are not stretched to fit them.
            env["wrappers"].insert(0, "ClipAction")
        return env


class LunarLanderEnv(GymnasiumEnv):
    section = LunarLanderSection
    config: ClassVar = {"type": "lunarlander", "env_id": "LunarLander-v3"}

    def env(self) -> dict[str, Any]:
        """Gymnasium has only v3 of what DI-engine's files call v2."""
        return super().env() | {"id": self.fields.env_id.replace("-v2", "-v3")}
