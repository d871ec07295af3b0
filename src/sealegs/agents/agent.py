"""An agent that one can hold: it learns on an environment, or step by step in the caller's loop."""

import importlib.metadata
import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self

import gymnasium

from sealegs.agents import parts
from sealegs.agents.building import algorithm_section, build_algorithm, whole_number
from sealegs.agents.env_loop import EnvLike, EnvLoop
from sealegs.agents.own_loop import OwnLoop
from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.task import Task
from sealegs.checkpoint import Checkpoint
from sealegs.config.schemas.experiment import AlgorithmConfig, RolloutConfig
from sealegs.config.values.credentials import hide_in_kwargs
from sealegs.config.values.plain_data import as_json_data, refuse_live_markers
from sealegs.errors import InputError
from sealegs.export.loading import Bundle
from sealegs.export.writing import write_bundle
from sealegs.policies.observation_check import OutOfBounds
from sealegs.policies.space_data import Spaces
from sealegs.regimes.labels import Labels
from sealegs.regimes.regime import Regime
from sealegs.rollouts.learner import Learner

_RECENT_EPISODES = 100


class Agent:
    """A learner for one environment at a time.

    With the same seeds, it takes the same actions as `sealegs run`.

    Args:
        algorithm: A backend's name, such as "ppo" or "dqn".
        observation_space: The environment's.
        action_space: The environment's.
        seed: Seeds the algorithm and, in `learn`, the environment.
        window_steps: The steps between two updates.
        policy: A network of your own: a factory, its `module:name`, or `{"id":, "kwargs":}`.
        total_steps: The length of its life, which only annealing needs to know.
        regimes: The labels that an oracle (`told_regime=True`) will be shown.
        episodic: False if no episode ever ends.
        out_of_bounds: What `act` and `observe` do with a value outside the observation space's
            Box: "raise" an `InputError`, "clip" it, or "allow" it.
        **params: The backend's settings, as in a document's `algorithm.params`.
    """

    def __init__(
        self,
        algorithm: str,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        *,
        seed: int = 0,
        window_steps: int = 64,
        policy: Callable[..., Any] | str | Mapping[str, Any] | None = None,
        total_steps: int | None = None,
        regimes: Sequence[str] = (),
        episodic: bool = True,
        out_of_bounds: OutOfBounds = "raise",
        **params: Any,
    ) -> None:
        seed = whole_number(seed, "seed")
        section = algorithm_section(algorithm, params, policy, seed)
        lengths = RolloutConfig.parse(
            {"window_steps": window_steps, "total_steps": total_steps or 1}
        )
        task = Task.for_spaces(
            Spaces(observation_space, action_space),
            lengths.window_steps,
            total_steps=total_steps and lengths.total_steps,
            episodic=episodic,
            policy=section.policy,
            regimes=tuple(regimes),
        )
        learner = Learner(build_algorithm(section, task))
        labels = Labels(map(Regime, regimes))
        self._hold(learner, section, labels, parts.describe_policy(learner), seed, out_of_bounds)

    @classmethod
    def from_learner(
        cls,
        learner: Learner,
        section: AlgorithmConfig,
        labels: Labels,
        description: Mapping[str, Any],
        seed: int,
        out_of_bounds: OutOfBounds = "raise",
    ) -> Self:
        """The agent around a learner that has been built already, as the trainer's is."""
        agent = cls.__new__(cls)
        agent._hold(learner, section, labels, description, seed, out_of_bounds)
        return agent

    def _hold(
        self,
        learner: Learner,
        section: AlgorithmConfig,
        labels: Labels,
        description: Mapping[str, Any],
        seed: int,
        out_of_bounds: OutOfBounds,
    ) -> None:
        self.learner, self.section, self.labels, self.seed = learner, section, labels, seed
        self.description = dict(description)
        """What a bundle's manifest says of the policy and its spaces."""
        self.episode_returns: deque[float] = deque(maxlen=_RECENT_EPISODES)
        """The returns of the last 100 episodes that it has finished."""
        self.metrics: dict[str, float] = {}
        """What the last update measured, as in a run's `updates.jsonl`."""
        self._out_of_bounds = out_of_bounds
        self._own_loop = OwnLoop(learner, labels, description, out_of_bounds, self.episode_returns)
        self._env_loop: EnvLoop | None = None
        self._read_statistics: Callable[[], Mapping[str, Any]] | None = None
        """Those of the wrappers that `learn` last had, which the caller's loop may move on."""
        self.is_lent = False
        """True while a trainer drives it. It can then be read, saved and exported, and no more."""

    @property
    def algorithm(self) -> Algorithm:
        return self.learner.algorithm

    @property
    def state(self) -> TrainState:
        return self.learner.state

    @property
    def steps(self) -> int:
        """How many steps it has taken, in its whole life."""
        return self.learner.step + self._own_loop.unsent_steps

    def learn(self, env: EnvLike, steps: int, *, seed: int | None = None) -> Self:
        """Take `steps` more steps in an environment, and learn from them.

        Called again with the same `env`, it carries on the episode, unless `env` has been used in
        between. It resets `env` when an episode ends, and never closes one that it was given.

        Args:
            env: An environment, its id, or a function that builds one.
            steps: How many.
            seed: Start a new episode from this seed. By default the agent's own seeds the first.
        """
        self._check_own()
        steps = whole_number(steps, "steps")
        seed = None if seed is None else whole_number(seed, "seed")
        if self._own_loop.is_awaiting:
            raise InputError("the last action has had no observe(). Call it, or call reset()")
        loop = self._env_loop
        if loop is None or not loop.serves(env):
            loop = EnvLoop(self.learner, self.labels, env, self.episode_returns)
            loop.carry_over(self._policy_part().get("wrapper_statistics", {}))
            self._read_statistics = loop.driver.env.statistics
        if loop is not self._env_loop or seed is not None or not loop.is_as_left():
            self._end_episode(keep=loop)
            self._env_loop = loop
            loop.begin(self.seed if seed is None else seed, is_default_seed=seed is None)
        try:
            loop.run(steps, self._note_metrics)
        finally:
            self._own_loop.is_masked = self._own_loop.is_masked or loop.driver.env.is_masked
        return self

    def act(self, observation: Any, *, mask: Any = None, regime: str | None = None) -> Any:
        """Sample an action, ready for the environment's `step`. Follow it with `observe`.

        Args:
            observation: As the environment gave it.
            mask: Which actions are allowed. One inside a Dict observation is found there.
            regime: The present regime's label, for an oracle or a method's `label` trigger.
        """
        if self.is_lent or self._env_loop is not None:
            self._check_own()
            self._own_loop.check_observation(observation, mask, regime)
            self._end_episode()
        action, metrics = self._own_loop.act(observation, mask, regime)
        self._note_metrics(metrics)
        return action

    def observe(
        self,
        next_observation: Any,
        reward: float,
        terminated: bool,
        truncated: bool,
        *,
        mask: Any = None,
    ) -> None:
        """Report what the last action led to. The agent learns whenever a window is full.

        Args:
            next_observation: As `step` returned it. At an episode's end, its final observation.
            reward: What the action earned.
            terminated: As `step` returned it.
            truncated: As `step` returned it.
            mask: The actions allowed next. If left out, it is taken from the next `act`.
        """
        metrics = self._own_loop.observe(next_observation, reward, terminated, truncated, mask)
        self._note_metrics(metrics)

    def reset(self) -> None:
        """Abandon the episode, and any action still without its `observe`. Nothing is unlearnt."""
        self._check_own()
        self._end_episode()

    def policy(self, *, greedy: bool = True, seed: int | None = None) -> Bundle:
        """A frozen copy of the policy, like the one that `load_bundle` returns.

        It takes observations as this agent does, from the same wrappers.
        """
        manifest = {**self._policy_part(), "wrapper_statistics": {}, "origin": self._origin()}
        options: dict[str, Any] = {
            "greedy": greedy,
            "seed": seed,
            "out_of_bounds": self._out_of_bounds,
        }
        return Bundle(manifest, self.algorithm.policy, self.learner.params, **options)

    def export(
        self, path: str | os.PathLike[str], *, onnx: bool = False, overwrite: bool = False
    ) -> Path:
        """Write the policy as a bundle, and return its directory. See `sealegs.export_bundle`."""
        part = {**parts.learner_part(self.learner, "policy"), **self._policy_part()}
        history = {"origin": self._origin(), "reward": None}
        policy = self.algorithm.policy
        return write_bundle(
            part, history, Path(path), onnx=onnx, policy=policy, overwrite=overwrite
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the whole agent as a checkpoint, atomically. `load_agent` goes on from any step."""
        section = hide_in_kwargs(as_json_data(self.section.to_dict()))
        refuse_live_markers(section)
        loop = self._own_loop.state_dict()  # first, as it hands the learner its latest steps
        components: dict[str, Any] = {
            name: parts.learner_part(self.learner, name) for name in parts.LEARNER_PARTS
        }
        components["policy"] |= hide_in_kwargs(self._policy_part())
        components["collector"] = parts.window_part(self.learner)
        components["agent"] = {
            "algorithm": section,
            "origin": self._origin(),
            "step": self.learner.step,
            "seed": self.seed,
            "labels": self.labels.state_dict(),
            "loop": None if self.is_lent or self._env_loop else loop,
            "episode_returns": list(self.episode_returns),
            "metrics": self.metrics,
        }
        Checkpoint(**components).save(path := Path(path).expanduser())
        return path

    def restore_loop(self, state: Mapping[str, Any] | None) -> None:
        """For `load_agent`: go on with the caller's own loop, or else with a new episode."""
        if state is None:
            self.learner.end_episodes()
        else:
            self._own_loop.load_state_dict(state)

    def close(self) -> None:
        """Close the environment that `learn` built from an id or a factory."""
        if self._env_loop is not None:
            self._end_episode()

    def _note_metrics(self, metrics: dict[str, float] | None) -> None:
        self.metrics = metrics or self.metrics

    def _end_episode(self, keep: EnvLoop | None = None) -> None:
        self._own_loop.end_episode()
        if self._env_loop is not None and self._env_loop is not keep:
            self._env_loop.close()
        self._env_loop = None

    def _check_own(self) -> None:
        if self.is_lent:
            raise InputError(
                "this agent belongs to a trainer. For one of your own, save it and use load_agent"
            )

    def _policy_part(self) -> dict[str, Any]:
        masked = self.description["masked"] or self._own_loop.is_masked
        live = {"wrapper_statistics": self._read_statistics()} if self._read_statistics else {}
        return {**self.description, "masked": masked, **live}

    def _origin(self) -> dict[str, Any]:
        version = importlib.metadata.version("sealegs")
        return {"step": self.steps, "algorithm": self.section.name, "sealegs": version}

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Agent cannot be pickled or copied. Use save() and sealegs.load_agent")

    def __repr__(self) -> str:
        return f"<Agent {self.section.name}, after {self.steps:,} steps>"
