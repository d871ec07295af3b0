"""Environment types: each one says which `env` section its own stands for."""

from typing import TYPE_CHECKING, Any, ClassVar

from sealegs.config.schemas.environment import EnvConfig
from sealegs.entry import env_sections
from sealegs.entry.sections import Component, Section

if TYPE_CHECKING:
    from sealegs.envs.layers import Env

_PENDULUM_TORQUES = 11
_FORMER_MUJOCO_SIZES = {
    "Ant": 111,
    "Humanoid": 376,
    "HumanoidStandup": 376,
    "InvertedDoublePendulum": 11,
    "Reacher": 11,
}
"""Version 5 dropped the numbers that were always zero."""


class GymnasiumEnv(Component):
    """The environment that `env_id` names."""

    section: ClassVar[type[Section]] = env_sections.GymnasiumSection
    config: ClassVar = {"type": "gymnasium", **section.default_config()}

    terminates = True
    """Whether an episode can end in any other way than by a time limit."""
    retired: ClassVar[dict[str, str]] = {}
    """The endings of ids that Gymnasium has retired, and what they are today."""

    def env(self) -> dict[str, Any]:
        """The `env` section of the experiment."""
        fields, name = self.fields, self.fields.env_id
        for was, now in self.retired.items():
            name = name.removesuffix(was) + now if name.endswith(was) else name
        return {
            "id": name,
            "kwargs": {**self._kwargs(), **fields.env_kwargs},
            "wrappers": [*self._wrappers(), *fields.wrappers],
        }

    def reward_models(self) -> list[dict[str, Any]]:
        """What DI-engine does to the reward for training, and not for evaluation."""
        return []

    def former_observation_size(self) -> int | None:
        """The size that a file written for a retired id gives, if it differs from today's."""
        return None

    def make(self) -> "Env":
        """One environment, for a loop of your own."""
        from sealegs.envs.building import as_gymnasium, build_env

        return as_gymnasium(build_env(EnvConfig.parse(self.env())))

    def _kwargs(self) -> dict[str, Any]:
        return {}

    def _wrappers(self) -> list[Any]:
        return []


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
    section = env_sections.PendulumSection
    config: ClassVar = {"type": "pendulum", "env_id": "Pendulum-v1", **section.default_config()}
    terminates = False

    def _wrappers(self) -> list[Any]:
        fields = self.fields
        if not fields.continuous:
            spacing = {"count": _PENDULUM_TORQUES, "limit": 2.0 if fields.act_scale else 1.0}
            return [{"id": "sealegs.entry.wrappers:EvenActions", "kwargs": spacing}]
        # Its space has no bounds, so the policy's outputs are not stretched to fit them.
        return [] if fields.act_scale else ["ClipAction"]


class LunarLanderEnv(GymnasiumEnv):
    section = env_sections.LunarLanderSection
    config: ClassVar = {"type": "lunarlander", "env_id": "LunarLander-v3"}
    retired: ClassVar = {"-v2": "-v3"}


class BipedalWalkerEnv(GymnasiumEnv):
    section = env_sections.BipedalWalkerSection
    config: ClassVar = section.default_config() | {
        "type": "bipedalwalker",
        "env_id": "BipedalWalker-v3",
    }
    retired: ClassVar = {"-v2": "-v3"}

    def reward_models(self) -> list[dict[str, Any]]:
        return [{"name": "clip", "low": -10, "high": None}] if self.fields.rew_clip else []


class CarRacingEnv(GymnasiumEnv):
    section = env_sections.CarRacingSection
    config: ClassVar = section.default_config() | {"type": "carracing", "env_id": "CarRacing-v3"}
    retired: ClassVar = dict.fromkeys(["-v0", "-v1", "-v2"], "-v3")

    def _kwargs(self) -> dict[str, Any]:
        return {"continuous": self.fields.continuous}


class MujocoEnv(GymnasiumEnv):
    section = env_sections.MujocoSection
    config: ClassVar = section.default_config() | {"type": "mujoco"}
    retired: ClassVar = {"-v2": "-v5", "-v3": "-v5"}

    def former_observation_size(self) -> int | None:
        name, _, version = self.fields.env_id.rpartition("-")
        return _FORMER_MUJOCO_SIZES.get(name) if version in ("v2", "v3") else None

    def _wrappers(self) -> list[Any]:
        return ["NormalizeObservation"] if self.fields.norm_obs.use_norm else []


class AtariEnv(GymnasiumEnv):
    """A game with the preprocessing of Mnih et al. (2015), but losing a life ends nothing."""

    section = env_sections.AtariSection
    config: ClassVar = section.default_config() | {"type": "atari"}
    retired: ClassVar = {f"Deterministic-{x}": f"NoFrameskip-{x}" for x in ("v0", "v4")}

    def env(self) -> dict[str, Any]:
        env = super().env()
        name = env["id"].removeprefix("ale_py:")
        is_bare = name.endswith("-v5") and "/" not in name  # as EnvPool names them
        return env | {"id": f"ale_py:{'ALE/' * is_bare}{name}"}

    def reward_models(self) -> list[dict[str, Any]]:
        return [{"name": "clip", "low": -1, "high": 1}]

    def _kwargs(self) -> dict[str, Any]:
        return {"frameskip": 1}  # the preprocessing skips them

    def _wrappers(self) -> list[Any]:
        stack = {"id": "FrameStackObservation", "kwargs": {"stack_size": self.fields.frame_stack}}
        return ["AtariPreprocessing", "sealegs.entry.wrappers:FireOnReset", stack]


class MiniGridEnv(GymnasiumEnv):
    section = env_sections.MiniGridSection
    config: ClassVar = section.default_config() | {
        "type": "minigrid",
        "env_id": "MiniGrid-KeyCorridorS3R3-v0",
    }

    def env(self) -> dict[str, Any]:
        env = super().env()
        return env | {"id": f"minigrid:{env['id'].removeprefix('minigrid:')}"}

    def _kwargs(self) -> dict[str, Any]:
        return {"max_episode_steps": self.fields.max_step}

    def _wrappers(self) -> list[Any]:
        wanted = {"FullyObsWrapper": self.fields.full_obs, "FlatObsWrapper": self.fields.flat_obs}
        return [f"minigrid.wrappers:{name}" for name, is_wanted in wanted.items() if is_wanted]


class FrozenLakeEnv(GymnasiumEnv):
    section = env_sections.FrozenLakeSection
    config: ClassVar = section.default_config() | {"type": "frozen_lake", "env_id": "FrozenLake-v1"}
    retired: ClassVar = {"-v0": "-v1"}

    def _kwargs(self) -> dict[str, Any]:
        return {name: getattr(self.fields, name) for name in ("desc", "map_name", "is_slippery")}


class CliffWalkingEnv(GymnasiumEnv):
    section = env_sections.TimeLimitSection
    config: ClassVar = {
        "type": "cliffwalking",
        "env_id": "CliffWalking-v1",
        "max_episode_steps": 300,
    }
    retired: ClassVar = {"-v0": "-v1"}

    def _kwargs(self) -> dict[str, Any]:
        return {"max_episode_steps": self.fields.max_episode_steps}


class TaxiEnv(GymnasiumEnv):
    section = env_sections.TimeLimitSection
    config: ClassVar = section.default_config() | {"type": "taxi", "env_id": "Taxi-v4"}
    retired: ClassVar = {"-v3": "-v4"}

    def _kwargs(self) -> dict[str, Any]:
        return {"max_episode_steps": self.fields.max_episode_steps}

    def _wrappers(self) -> list[Any]:
        return ["sealegs.entry.wrappers:TaxiParts"]
