"""Everything that changes in a run. Its parts are a checkpoint's components."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sealegs.agents import parts as agent_parts
from sealegs.agents.agent import Agent
from sealegs.agents.migration import upgraded
from sealegs.agents.parts import LEARNER_PARTS, Parts
from sealegs.checkpoint import Checkpoint
from sealegs.config.values.plain_data import writable
from sealegs.envs.restoring.methods import EnvironmentLost
from sealegs.envs.seeds import env_seeds
from sealegs.errors import InputError
from sealegs.records.checkpoints import DISPLACED
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.records import EpisodeEnded
from sealegs.training.hooks import Hook
from sealegs.training.inputs import RunInputs
from sealegs.training.recording.recorder import Recorder
from sealegs.training.setup.resolve import CompiledExperiment

PARTS = (*LEARNER_PARTS, "environment", "collector", "provider", "progress", "hooks", "experiment")


class RunState:
    def __init__(
        self,
        config: CompiledExperiment,
        code: Mapping[str, str],
        inputs: RunInputs,
        agent: Agent,
        driver: Driver,
        recorder: Recorder,
        hooks: Sequence[Hook],
    ) -> None:
        self.config, self.code, self.inputs, self._hooks = config, code, inputs, hooks
        self.agent, self.learner, self.driver, self.recorder = (
            agent,
            agent.learner,
            driver,
            recorder,
        )
        self._written: tuple[CompiledExperiment, str] | None = None
        self.seconds = 0.0
        self.has_begun = False
        self.due: list[str] = []
        """The hooks whose `on_due` has yet to run at the present step."""
        self.repeats_due = False
        """Whether the first of them failed. Otherwise a save from within it counts it as run."""
        self.loaded: dict[str, Mapping[str, Any]] = {}
        """Parts that a checkpoint has handed over, and that `restore` has yet to apply."""

    def register_with(self, checkpoint: Checkpoint) -> None:
        for name in PARTS:
            key = name
            if key in checkpoint and not isinstance(checkpoint.components[key], _Part):
                key = DISPLACED.format(name)
            if key in checkpoint:  # the checkpoint has served an earlier trainer
                checkpoint.components[key].state = self
            else:
                checkpoint.register(key, _Part(self, name))

    def describe_environment(self) -> None:
        """Bring what the agent knows of its environment up to date."""
        env = self.driver.env
        self.agent.description |= {"masked": env.is_masked, "wrapper_statistics": env.statistics()}

    def part(self, name: str) -> dict[str, Any]:
        learner, driver = self.learner, self.driver
        if name == "policy":
            self.describe_environment()
            return agent_parts.learner_part(learner, name) | self.agent.description
        if name in LEARNER_PARTS:
            return agent_parts.learner_part(learner, name)
        if name == "environment":
            return driver.environment_state()
        if name == "collector":
            return agent_parts.window_part(learner) | driver.state_dict()
        if name == "provider":
            schedule = driver.schedule
            return {"own": schedule.provider.state_dict(), "labels": schedule.labels.state_dict()}
        if name == "hooks":
            states = {key: hook.state_dict() for key, hook in self.named_hooks().items()}
            return {"states": states, "due": list(self.due) if self.repeats_due else self.due[1:]}
        if name == "experiment":
            inputs = self.inputs.record().to_dict()
            return {"config": self._config_text(), "code": dict(self.code), "inputs": inputs}
        return {
            "step": learner.step,
            "ended_at": driver.ending and driver.ending.step,
            "seconds": self.seconds,
            "recorder": self.recorder.state_dict(),
        }

    def restore_learner(self, parts: Parts) -> None:
        """Replace those parts of the learner that are given, and leave the run where it is."""
        agent_parts.restore_learner(self.learner, upgraded(self.learner, parts))
        if policy := parts.get("policy"):
            self.driver.env.set_statistics(policy.get("wrapper_statistics", {}), frozen=False)
            self.agent.description |= {key: policy[key] for key in _OF_THE_ENV if key in policy}

    def restore(self, parts: Parts, *, fresh_world: bool) -> EnvironmentLost | None:
        """Apply every part. If the env is lost and `fresh_world` allows it, return the reason."""
        if missing := [name for name in PARTS if name not in parts]:
            raise InputError(f"the checkpoint lacks {', '.join(missing)}, so it cannot be resumed")
        learner, driver, progress = self.learner, self.driver, parts["progress"]
        parts = upgraded(learner, parts)
        agent_parts.restore_learner(learner, parts)
        agent_parts.restore_window(learner, parts, progress["step"])
        self.seconds, self.due = progress["seconds"], list(parts["hooks"].get("due", ()))
        driver.schedule.provider.load_state_dict(parts["provider"]["own"])
        driver.schedule.labels.load_state_dict(parts["provider"]["labels"])
        self.recorder.load_state_dict(progress["recorder"])
        for key, hook in self.named_hooks().items():
            if state := parts["hooks"]["states"].get(key):
                hook.load_state_dict(state)
        ending = None if progress["ended_at"] is None else EpisodeEnded(progress["ended_at"])
        lost = None
        try:
            driver.restore(parts["environment"], parts["collector"])
        except EnvironmentLost as error:
            if ending is not None:
                raise ending from None
            if not fresh_world:
                raise
            lost = error
            self._move_to_new_environment(parts)
        driver.ending, self.has_begun = ending, True
        return lost

    def named_hooks(self) -> dict[str, Hook]:
        """By class, so that adding a progress bar to a resumed run disturbs no other hook."""
        named: dict[str, Hook] = {}
        for hook in self._hooks:
            name = type(hook).__name__
            named[f"{name}{len(named)}" if name in named else name] = hook
        return named

    def _move_to_new_environment(self, parts: Parts) -> None:
        driver = self.driver
        self.learner.end_episodes()
        driver.env.renew()
        driver.env.set_statistics(parts["policy"].get("wrapper_statistics", {}), frozen=False)
        driver.begin(env_seeds(parts["collector"]["seed"] + 1, 2)[1])
        driver.environment_state()  # which a failure before the next save goes back to
        self.recorder.mark_fresh_world()

    def _config_text(self) -> str:
        """As JSON, made once: a long schedule would otherwise be most of every save."""
        if self._written is None or self._written[0] is not self.config:
            self._written = self.config, json.dumps(writable(self.config.to_dict()))
        return self._written[1]


_OF_THE_ENV = ("masked", "wrapper_statistics")


class _Part:
    """One part as a checkpoint component. Loading only sets it aside: the parts apply together."""

    def __init__(self, state: RunState, name: str) -> None:
        self.state, self._name = state, name

    def state_dict(self) -> dict[str, Any]:
        if not self.state.has_begun:
            return {}
        return dict(self.state.config.secrets.conceal_part(self._name, self.state.part(self._name)))

    def load_state_dict(self, part: Mapping[str, Any]) -> None:
        if part:
            self.state.loaded[self._name] = self.state.config.secrets.reveal_part(self._name, part)
        else:
            self.state.loaded.pop(self._name, None)
