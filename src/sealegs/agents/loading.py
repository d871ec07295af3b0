"""Opening a saved agent, or the agent of a run."""

import dataclasses
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from sealegs.agents.agent import Agent
from sealegs.agents.building import build_algorithm
from sealegs.agents.migration import upgraded
from sealegs.agents.parts import LEARNER_PARTS, Parts, restore_learner, restore_window
from sealegs.algorithms.task import Task
from sealegs.config.releases import upgraded_algorithm
from sealegs.config.schemas.experiment import AlgorithmConfig
from sealegs.config.values.plain_data import refuse_live_markers
from sealegs.config.values.variables import expand_all
from sealegs.errors import InputError
from sealegs.policies.actions import actions_from_dict
from sealegs.policies.observation_check import OutOfBounds
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.space_data import Spaces
from sealegs.records.checkpoints import find_checkpoint, read_part, saved_agent
from sealegs.regimes.labels import Labels
from sealegs.rollouts.learner import Learner
from sealegs.trust import only_allowing


def load_agent(
    path: str | os.PathLike[str],
    *,
    allow: Collection[str] = (),
    out_of_bounds: OutOfBounds = "raise",
) -> Agent:
    """Load what `Agent.save` wrote, or a run's agent from its newest checkpoint, to go on learning.

    A saved agent goes on from the very step at which it was saved. A run's starts a new episode.

    Args:
        path: A saved agent, a run's directory, or one of a run's checkpoints.
        allow: The modules whose code it may run: those of your own network, optimiser or rule.
        out_of_bounds: As for `Agent`.
    """
    checkpoint = find_checkpoint(Path(path).expanduser())
    try:
        with only_allowing(allow):
            return _load(checkpoint, out_of_bounds)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__


def _load(checkpoint: Path, out_of_bounds: OutOfBounds) -> Agent:
    parts = {name: read_part(checkpoint, name) for name in (*LEARNER_PARTS, "collector")}
    saved, config = saved_agent(checkpoint), {}
    if saved is None:
        parts |= {name: read_part(checkpoint, name) for name in ("progress", "provider")}
        config = json.loads(read_part(checkpoint, "experiment")["config"])
        saved = {
            "algorithm": upgraded_algorithm(config["algorithm"]),
            "step": parts["progress"]["step"],
            "seed": config["run"]["seed"],
            "labels": parts["provider"]["labels"],
            "loop": None,
            "episode_returns": parts["progress"]["recorder"]["scoreboard"][
                "recent_returns"
            ].tolist(),
        }
    refuse_live_markers(saved["algorithm"])
    section = AlgorithmConfig.parse(expand_all(saved["algorithm"]))
    learner = Learner(build_algorithm(section, _task(parts, config, section)))
    restore_learner(learner, restored := upgraded(learner, parts))
    restore_window(learner, restored, saved["step"])
    if learner.task.num_envs > 1:
        learner = _for_one_env(learner, section)
    labels = Labels()
    labels.load_state_dict(saved["labels"])
    description = {key: x for key, x in parts["policy"].items() if key != "arrays"}
    description.setdefault("masked", False)
    agent = Agent.from_learner(learner, section, labels, description, saved["seed"], out_of_bounds)
    agent.episode_returns.extend(saved["episode_returns"])
    agent.metrics = saved.get("metrics", {})
    agent.restore_loop(saved["loop"])
    return agent


def _task(parts: Parts, config: Mapping[str, Any], section: AlgorithmConfig) -> Task:
    described = parts["policy"]
    layout, facts = (
        ObservationLayout.from_dict(described["observations"]),
        parts["loss"].get("task"),
    )
    if facts is None:  # Sealegs 0.1 kept the spaces only for code of the user's that needs them
        recipe, rollout = described["policy"], config["rollout"]
        facts = {key: rollout[key] for key in ("window_steps", "total_steps", "num_envs")}
        facts["episodic"] = rollout["auto_reset"]
        facts["spaces"] = recipe.get("network", recipe).get("spaces")
    return Task(
        layout.with_regimes(()),
        actions_from_dict({**described["actions"], "scaled": True, "squashed": False}),
        **{**facts, "spaces": facts["spaces"] and Spaces.from_dict(facts["spaces"])},
        policy=section.policy,
        regimes=layout.regimes,
    )


def _for_one_env(many: Learner, section: AlgorithmConfig) -> Learner:
    """The same learner for a single environment. What each env had to itself starts afresh."""
    one = Learner(build_algorithm(section, dataclasses.replace(many.task, num_envs=1)))
    old, new = many.state, one.state
    buffers, buffer = (many.algorithm.replay, one.algorithm.replay), new.buffer
    if buffers[0] and buffers[1]:
        add = jax.jit(buffers[1].add, donate_argnums=0)
        for index in range(many.task.num_envs):
            chunks = buffers[0].contents(old.buffer, many.task.window_steps)
            chunk = next(chunks, None)
            while chunk is not None:
                steps = jax.tree.map(lambda x, n=index: x[:, n : n + 1], chunk)
                if (chunk := next(chunks, None)) is None:  # the next env's steps do not follow on
                    steps.truncated[-1] = ~steps.terminated[-1]
                buffer = add(buffer, steps)
    kept = jax.tree.map(
        lambda a, b: a if np.shape(a) == np.shape(b) else b,
        old._replace(buffer=()),
        new._replace(buffer=()),
    )
    one.state = kept._replace(buffer=buffer)
    one.step, one.birth = many.step, many.birth
    one.carry = None if many.carry is None else many.carry[:1]
    return one
