"""A reward model with DI-engine's interface. It runs on the host, called from the update."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
import polars as pl
from easydict import EasyDict
from jax.experimental import io_callback

from sealegs.algorithms.base import Algorithm, Metrics
from sealegs.algorithms.reward_models import RewardModel, Transitions
from sealegs.algorithms.reward_models.algorithm import WithRewardModels
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.checkpoint import GlobalRNGState
from sealegs.config.factories import constructing, named_parameters
from sealegs.config.python.component_types import REWARD_MODEL_REGISTRY, component_class
from sealegs.entry import attributes
from sealegs.entry.reward_models import Steps
from sealegs.errors import InputError, SettingError
from sealegs.extras import require
from sealegs.training.hooks import Hook, RunningTrainer


class _DiscardingWriter:
    """Takes the place of `tb_logger`. The mean shaped reward is in `updates.jsonl`."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not name.startswith(("add_", "flush", "close")):
            raise AttributeError(name)
        return lambda *args, **kwargs: None


class OwnRewardModel(RewardModel):
    """The global generators are seeded for each call, so a resumed run draws the same numbers.

    `defined_in` is there for the run, which watches the code that its settings name.
    """

    def __init__(self, task: Task, cfg: Mapping[str, Any], defined_in: str | type) -> None:
        super().__init__(task)
        self._torch = require("torch", extra="torch")
        self._class, self._cfg = component_class(REWARD_MODEL_REGISTRY, cfg), cfg
        self._clear_every = cfg.get("clear_buffer_per_iters", 1)
        if type(self._clear_every) is not int or self._clear_every < 1:
            problem = f"must be a whole number of rounds, 1 or more, not {self._clear_every!r}"
            raise SettingError(("clear_buffer_per_iters",), problem)
        self.instance: Any = None
        self.failure: BaseException | None = None
        self.is_saved = False

    def init(self, rng: np.random.Generator) -> Tree:
        offered = {"device": "cpu", "tb_logger": _DiscardingWriter()}
        names = list(named_parameters(self._class, skip=1))
        arguments = {name: offered[name] for name in names if name in offered}
        with self._seeded(rng.integers(2**31)), constructing(self._class.__name__):
            self.instance = self._class(EasyDict(self._cfg), **arguments)
        return {"rounds": np.zeros((), np.int32), "seed": np.zeros((), np.int32)}

    def draw(self, block: Block, rng: np.random.Generator) -> Array:
        if not self.is_saved:
            raise InputError(
                f"only a pipeline saves and restores the reward model {self._class.__name__}. "
                "To train on, give the run's total_config.py to serial_pipeline"
            )
        return rng.integers(2**31 - 1, size=block.windows, dtype=np.int32)

    def learn(self, state: Tree, steps: Transitions, draws: Array) -> tuple[Tree, Metrics]:
        io_callback(self._train, None, steps, state["rounds"], draws, ordered=True)
        return {"rounds": state["rounds"] + 1, "seed": draws}, {}

    def reward(self, state: Tree, steps: Transitions) -> Array:
        result = jax.ShapeDtypeStruct(steps.reward.shape, np.float32)  # type: ignore[no-untyped-call]
        reward: Array = io_callback(self._estimate, result, steps, state["seed"] + 1, ordered=True)
        return reward

    def _train(self, steps: Transitions, rounds: Array, seed: Array) -> None:
        if self.failure is None:
            with self._keeping_failure(), self._seeded(seed):
                self.instance.collect_data(self._as_dicts(steps))
                self.instance.train()
                if int(rounds) % self._clear_every == 0:
                    self.instance.clear_data()

    def _estimate(self, steps: Transitions, seed: Array) -> Array:
        if self.failure is None:
            with self._keeping_failure(), self._seeded(seed):
                shaped = self.instance.estimate(data := self._as_dicts(steps))
                rewards = [step["reward"] for step in (data if shaped is None else shaped)]
                numbers = [x.item() if hasattr(x, "item") else x for x in rewards]
                if len(numbers) != len(steps.reward) or not np.isfinite(numbers).all():
                    name, count = self._class.__name__, len(steps.reward)
                    raise ValueError(f"{name}.estimate must give {count} finite rewards")
                return np.array(numbers, np.float32)
        return np.asarray(steps.reward, np.float32)

    def _as_dicts(self, steps: Transitions) -> Steps:
        """Tensors in DI-engine's shapes, where an image has its channels first."""
        torch, (first, *others) = self._torch, self.task.observations.parts
        obs, action, reward, next_obs, done = (torch.tensor(np.array(x)) for x in steps)
        if not others and first.kind == "image":
            obs, next_obs = (
                x.reshape(-1, *first.image_shape).permute(0, 3, 1, 2) for x in (obs, next_obs)
            )
        elif not others and first.kind != "categories" and first.shape:
            obs, next_obs = (x.reshape(-1, *first.shape) for x in (obs, next_obs))
        action = action.reshape(len(reward), -1)
        action = action.long() if self.task.actions.discrete else action
        keys = "obs", "action", "reward", "next_obs", "done"
        rows = zip(obs, action, reward[:, None], next_obs, done.tolist(), strict=True)
        return [dict(zip(keys, row, strict=True)) for row in rows]

    @contextmanager
    def _seeded(self, seed: Any) -> Iterator[None]:
        generators = GlobalRNGState()
        before = generators.state_dict()
        for set_seed in (random.seed, np.random.seed, self._torch.default_generator.manual_seed):
            set_seed(int(seed))
        try:
            yield
        finally:
            generators.load_state_dict(before)

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        """Through compiled code, an exception would lose its type and its place."""
        try:
            yield
        except Exception as error:
            self.failure = error


class RewardModelState(Hook):
    """Saves the user's object with the run, and raises what its methods raised."""

    _model: OwnRewardModel

    def follow(self, algorithm: Algorithm) -> None:
        assert isinstance(algorithm, WithRewardModels)
        (self._model,) = (x for x in algorithm.models.values() if isinstance(x, OwnRewardModel))
        self._model.is_saved = True

    def on_steps(self, trainer: RunningTrainer, rows: pl.DataFrame) -> None:
        if self._model.failure is not None:
            raise self._model.failure

    def state_dict(self) -> dict[str, Any]:
        return attributes.state_of(self._model.instance)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        attributes.restore(self._model.instance, state)
