"""Short runs of random actions in an experiment's environment, through training's own driver."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from sealegs.agents.parts import window_part
from sealegs.algorithms.frozen import Frozen
from sealegs.buffers.rollout import Rollout
from sealegs.checkpoint import Checkpoint
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.uniform import UniformPolicy
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import Plan, Regime
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.programs import Programs
from sealegs.training.inputs.user_code import user_code
from sealegs.training.provenance import code_hashes, hashed_modules
from sealegs.training.setup.env_setup import EnvSetup

WINDOW_STEPS = 250


class Probe(Provider):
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

    def observe(self, rollout: Rollout) -> None:
        steps = rollout.rows()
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
    """Takes over a setup: its provider is replaced, so the setup serves nothing else after."""

    def __init__(self, setup: EnvSetup, seed: int) -> None:
        self._setup, self._seed = setup, seed
        self.auto_reset = setup.config.rollout.auto_reset
        task = dataclasses.replace(setup.task, window_steps=WINDOW_STEPS, num_envs=1)
        policy = UniformPolicy(task.observations, task.actions)
        self._algorithm = Frozen(task, policy, {}, samples=True)
        self._programs: dict[bool, Programs] = {False: Programs(), True: Programs()}

    def run(self, regimes: Sequence[Regime], steps: int) -> Probe:
        """A fresh world, from the seed. Raises what training would."""
        with self._driver(regimes, steps) as (driver, probe):
            driver.begin(self._seed)
            started = time.perf_counter()
            _advance(driver, steps)
            probe.seconds = time.perf_counter() - started
        return probe

    def save(self, regimes: Sequence[Regime], steps: int, step: int, path: Path) -> str | None:
        """Run up to `step`, and save the environment. Returns why it cannot be restored, if so."""
        with self._driver(regimes, steps) as (driver, _):
            if driver.env.unrestorable is None:
                driver.begin(self._seed)
                _advance(driver, step)
                Checkpoint().register("world", _SavedEnv(driver)).save(path)
            return driver.env.unrestorable

    def resume(self, regimes: Sequence[Regime], steps: int, path: Path) -> Probe:
        """Go on from what `save` wrote. The probe begins with the window that was under way."""
        with self._driver(regimes, steps) as (driver, probe):
            own = hashed_modules(code_hashes(user_code(self._setup)))
            saved = Checkpoint.read_component(path, "world", allow_modules=own)
            _SavedEnv(driver).load_state_dict(saved)
            _advance(driver, steps)
        return probe

    @contextmanager
    def _driver(self, regimes: Sequence[Regime], steps: int) -> Iterator[tuple[Driver, Probe]]:
        setup = self._setup
        is_distorted = any("observation" in name for name in setup.distortions)
        probe = Probe(regimes, steps, None if is_distorted else setup.task.observations)
        setup.provider = setup.source = probe
        programs = self._programs[self.auto_reset]
        driver = setup.driver(Learner(self._algorithm, programs), auto_reset=self.auto_reset)
        with closing(driver.env):
            yield driver, probe


def _advance(driver: Driver, until: int) -> None:
    while driver.learner.step < until:
        failure = driver.advance(until).failure
        if failure is not None:
            raise failure


@dataclasses.dataclass
class _SavedEnv:
    """The parts of a run's checkpoint that bring its environment back."""

    driver: Driver

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.driver.learner.step,
            "labels": self.driver.schedule.labels.state_dict(),
            "environment": self.driver.environment_state(),
            "collector": window_part(self.driver.learner) | self.driver.state_dict(),
        }

    def load_state_dict(self, state: Any) -> None:
        self.driver.learner.step = state["step"]
        self.driver.schedule.labels.load_state_dict(state["labels"])
        pending = state["collector"]["pending"]
        self.driver.learner.pending = pending and Rollout(*pending)
        self.driver.restore(state["environment"], state["collector"])
