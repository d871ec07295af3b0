"""Everything that changes in a run, as one value. Its parts are a checkpoint's components."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sealegs.algorithms.backend import Learner
from sealegs.checkpoint import Checkpoint
from sealegs.config.plain_data import as_json_data, writable
from sealegs.envs.history import WorldLost
from sealegs.envs.seeds import copy_seeds
from sealegs.errors import InputError
from sealegs.policies.observation_bounds import describe_bounds
from sealegs.policies.recipes import recipe_of
from sealegs.policies.spaces import variant_layouts
from sealegs.training.compiling import CompiledExperiment
from sealegs.training.engine import Engine
from sealegs.training.hooks import Hook
from sealegs.training.inputs import RunInputs
from sealegs.training.recorder import Recorder
from sealegs.training.stretch import EpisodeEnded
from sealegs.training.trees import named_leaves, with_leaves, without_blank_rows

PARTS = (
    *Learner._fields,
    "environment",
    "collector",
    "provider",
    "progress",
    "hooks",
    "experiment",
)

DISPLACED = "trainer_{}"
"""Where a part goes when the caller has registered something else under its name."""

Parts = Mapping[str, Mapping[str, Any]]


class RunState:
    def __init__(
        self,
        config: CompiledExperiment,
        code: Mapping[str, str],
        inputs: RunInputs,
        engine: Engine,
        recorder: Recorder,
        hooks: Sequence[Hook],
    ) -> None:
        self.config, self.code, self.engine, self.recorder = config, code, engine, recorder
        self.inputs, self._hooks = inputs, hooks
        self._written: tuple[CompiledExperiment, str] | None = None
        self.seconds = 0.0
        self.has_begun = False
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

    def part(self, name: str) -> dict[str, Any]:
        engine = self.engine
        if name in Learner._fields:
            part: dict[str, Any] = {"arrays": named_leaves(getattr(engine.learner, name))}
            if name == "replay_buffer":
                return {"arrays": {key: without_blank_rows(x) for key, x in part["arrays"].items()}}
            return part | (describe_policy(engine) if name == "policy" else {})
        if name == "environment":
            return engine.environment_state()
        if name == "collector":
            return engine.collector_state()
        if name == "provider":
            course = engine.course
            return {"own": course.provider.state_dict(), "labels": course.labels.state_dict()}
        if name == "hooks":
            return {"states": {key: hook.state_dict() for key, hook in self._named_hooks().items()}}
        if name == "experiment":
            inputs = self.inputs.record().to_dict()
            return {"config": self._config_text(), "code": dict(self.code), "inputs": inputs}
        return {
            "step": engine.step,
            "ended_at": engine.ending and engine.ending.step,
            "seconds": self.seconds,
            "recorder": self.recorder.state_dict(),
        }

    def restore_learner(self, parts: Parts) -> None:
        learner = self.engine.learner
        self.engine.learner = learner._replace(
            **{
                name: with_leaves(
                    getattr(learner, name), parts[name]["arrays"], pads=name == "replay_buffer"
                )
                for name in Learner._fields
                if name in parts
            }
        )

    def restore(self, parts: Parts, *, fresh_world: bool) -> WorldLost | None:
        """Apply every part. If the world is lost and `fresh_world` allows it, return the reason."""
        if missing := [name for name in PARTS if name not in parts]:
            raise InputError(f"the checkpoint lacks {', '.join(missing)}, so it cannot be resumed")
        engine, progress = self.engine, parts["progress"]
        self.restore_learner(parts)
        engine.step, self.seconds = progress["step"], progress["seconds"]
        engine.ending = None if progress["ended_at"] is None else EpisodeEnded(progress["ended_at"])
        engine.course.provider.load_state_dict(parts["provider"]["own"])
        engine.course.labels.load_state_dict(parts["provider"]["labels"])
        self.recorder.load_state_dict(progress["recorder"])
        for key, hook in self._named_hooks().items():
            if state := parts["hooks"]["states"].get(key):
                hook.load_state_dict(state)
        lost = None
        try:
            engine.restore_world(parts["environment"], parts["collector"])
        except WorldLost as error:
            if engine.ending is not None:
                raise engine.ending from None
            if not fresh_world:
                raise
            lost = error
            engine.leave_world(parts["collector"], copy_seeds(parts["collector"]["seed"] + 1, 2)[1])
            self.recorder.mark_fresh_world()
        self.has_begun = True
        return lost

    def _config_text(self) -> str:
        """As JSON, made once: a long schedule would otherwise be most of every save."""
        if self._written is None or self._written[0] is not self.config:
            self._written = self.config, json.dumps(writable(self.config.to_dict()))
        return self._written[1]

    def _named_hooks(self) -> dict[str, Hook]:
        """By class, so that adding a progress bar to a resumed run disturbs no other hook."""
        named: dict[str, Hook] = {}
        for hook in self._hooks:
            name = type(hook).__name__
            named[f"{name}{len(named)}" if name in named else name] = hook
        return named


def describe_spaces(engine: Engine) -> dict[str, Any]:
    """How the policy reads observations and what its outputs mean."""
    policy = engine.backend.policy
    spaces = {"observations": policy.observations.to_dict(), "actions": policy.actions.to_dict()}
    return dict(as_json_data(spaces))


def describe_policy(engine: Engine) -> dict[str, Any]:
    """Everything but the arrays that it takes to act, so that exporting builds no environment."""
    recipes = {
        "policy": recipe_of(engine.backend.policy),
        "masked": engine.is_masked,
        "variants": variant_layouts(engine.task.env),
        **describe_bounds(engine.task.env),
    }
    return describe_spaces(engine) | dict(as_json_data(recipes))


def read_part(path: Any, name: str) -> Mapping[str, Any]:
    """One part of a trainer's checkpoint, without opening the others."""
    for key in (DISPLACED.format(name), name):
        if (part := Checkpoint.read_component(path, key, default=None)) is not None:
            return dict(part)
    raise InputError(f"{path} is not a trainer's checkpoint: it has no {name}")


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
