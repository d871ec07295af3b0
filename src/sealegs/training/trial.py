"""Short runs of random actions in a stage's world, through the engine that training uses."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from sealegs.algorithms.backend import Window
from sealegs.checkpoint import Checkpoint
from sealegs.errors import RunError
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.uniform import UniformPolicy
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan, Regime
from sealegs.training.engine import Engine, Programs
from sealegs.training.evaluation import Frozen
from sealegs.training.programs import user_code
from sealegs.training.provenance import code_hashes, hashed_modules
from sealegs.training.stage import Stage

WINDOW_STEPS = 250


class Tour(Provider):
    """Visits some regimes in turn, and keeps a fingerprint of every step that it is shown."""

    observes = True

    def __init__(
        self, regimes: Sequence[Regime], steps: int, layout: ObservationLayout | None = None
    ) -> None:
        self._regimes, self._stay = regimes, -(-steps // len(regimes))
        self._layout = layout
        self.fingerprints: list[int] = []
        self.is_masked = False
        self.episodes = 0
        self.stray_step: int | None = None
        """The first step whose observation had a category outside its space."""
        self.seconds = 0.0

    def regime_at(self, step: int) -> Regime:
        return self._regimes[min(step // self._stay, len(self._regimes) - 1)]

    def plan(self, steps: NDArray[np.int64]) -> Plan:
        position = np.minimum(steps // self._stay, len(self._regimes) - 1)
        return Plan.without_drift(self._regimes, position)

    def observe(self, window: Window) -> None:
        steps = window.rows()
        self.is_masked |= steps.mask is not None
        self.episodes += int(steps.ended.sum())
        if self._layout is not None and self.stray_step is None:
            expected = sum(len(part.sizes) for part in self._layout.parts)
            found = steps.observation[:, self._layout.where("categories")].sum(-1)
            for row in np.flatnonzero(found != expected)[:1].tolist():
                self.stray_step = len(self.fingerprints) + row
        columns = [
            steps.observation,
            steps.next_observation,
            steps.action,
            steps.reward,
            steps.ended,
        ]
        rows = np.concatenate([x.reshape(len(x), -1) for x in columns], -1, dtype=np.float32)
        self.fingerprints += map(xxhash.xxh3_64_intdigest, rows)


class Trials:
    """Takes over a stage: its provider is replaced, so the stage serves nothing else after."""

    def __init__(self, stage: Stage, seed: int) -> None:
        self._stage, self._seed = stage, seed
        self.auto_reset = stage.config.rollout.auto_reset
        task = dataclasses.replace(stage.task, window_steps=WINDOW_STEPS, num_envs=1)
        policy = UniformPolicy(task.observations, task.actions)
        self._backend = Frozen(task, policy, {}, samples=True)
        self._programs: dict[bool, Programs] = {False: {}, True: {}}

    def run(self, regimes: Sequence[Regime], steps: int) -> Tour:
        """A fresh world, from the seed. Raises what training would."""
        with self._engine(regimes, steps) as (engine, tour):
            engine.begin(self._seed)
            started = time.perf_counter()
            _advance(engine, steps)
            tour.seconds = time.perf_counter() - started
        return tour

    def save(self, regimes: Sequence[Regime], steps: int, step: int, path: Path) -> str | None:
        """Run up to `step`, and save the world. Returns the reason if it cannot be restored."""
        with self._engine(regimes, steps) as (engine, _):
            if engine.unrestorable is None:
                engine.begin(self._seed)
                _advance(engine, step)
                Checkpoint().register("world", _World(engine)).save(path)
            return engine.unrestorable

    def resume(self, regimes: Sequence[Regime], steps: int, path: Path) -> Tour:
        """Go on from what `save` wrote. The tour begins with the window that was under way."""
        with self._engine(regimes, steps) as (engine, tour):
            own = hashed_modules(code_hashes(user_code(self._stage)))
            saved = Checkpoint.read_component(path, "world", allow_modules=own)
            _World(engine).load_state_dict(saved)
            _advance(engine, steps)
        return tour

    @contextmanager
    def _engine(self, regimes: Sequence[Regime], steps: int) -> Iterator[tuple[Engine, Tour]]:
        stage = self._stage
        is_distorted = any("observation" in name for name in stage.distortions)
        tour = Tour(regimes, steps, None if is_distorted else stage.task.observations)
        stage.provider = stage.driver = tour
        programs = self._programs[self.auto_reset]
        engine = stage.engine(self._backend, programs=programs, auto_reset=self.auto_reset)
        with closing(engine):
            yield engine, tour


def _advance(engine: Engine, until: int) -> None:
    while engine.step < until:
        failure: RunError | None = engine.advance(until).failure
        if failure is not None:
            raise failure


@dataclasses.dataclass
class _World:
    """The parts of a run's checkpoint that bring its world back."""

    engine: Engine

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.engine.step,
            "labels": self.engine.course.labels.state_dict(),
            "environment": self.engine.environment_state(),
            "collector": self.engine.collector_state(),
        }

    def load_state_dict(self, state: Any) -> None:
        self.engine.step = state["step"]
        self.engine.course.labels.load_state_dict(state["labels"])
        self.engine.restore_world(state["environment"], state["collector"])
