"""The engine for Gymnasium environments: a Python loop collects, and a compiled update learns."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from sealegs.algorithms.backend import Learner
from sealegs.arrays import Array, Tree
from sealegs.envs.history import History, WorldLost
from sealegs.envs.host_world import HostWorld
from sealegs.envs.results import MalformedResult
from sealegs.errors import InputError, RunError, describe_with_place
from sealegs.training.engine import Engine, Rig
from sealegs.training.host_collector import Actor, HostCollector
from sealegs.training.host_learner import HostLearner
from sealegs.training.learning import Measures
from sealegs.training.stretch import NO_UPDATES, Steps, Updates, learner_diverged


class HostEngine(Engine):
    _collector: HostCollector

    def __init__(self, make_world: Callable[[], HostWorld], rig: Rig, *, may_replay: bool) -> None:
        super().__init__(rig)
        self.smallest_call = self.task.num_envs
        self._make_world, self._may_replay = make_world, may_replay
        initial = jax.device_put(self.backend.init())
        self._learner = HostLearner(self.backend, initial, self._program)
        self._actor = Actor.of(self.backend.policy, self._program)
        self._seed = 0
        self._build_world()

    @property
    def labels_itself(self) -> bool:
        return self._collector.world.labels_itself

    @property
    def is_masked(self) -> bool:
        return self._collector.world.masked

    def begin(self, seed: int) -> None:
        collector = self._collector
        self._seed, self._is_used = seed, True
        collector.history.begin(seed, self.step // self.task.num_envs)
        collector.carry = self.backend.policy.initial_carry(self.task.num_envs)
        self._open_block()
        collector.plan(collector.tick + 1)
        try:
            with collector.history.global_rng.active():
                collector.begin_tick()
        except (Exception, SystemExit) as error:
            raise self._blame(error) from error

    def environment_state(self) -> dict[str, Any]:
        tick = self.step // self.task.num_envs
        return self._collector.history.state_dict(tick, interrupted=self.is_interrupted)

    def collector_state(self) -> dict[str, Any]:
        collector = self._collector
        shown = None if self.is_interrupted else collector.world.state_dict()
        return {"seed": self._seed, "shown": shown, **collector.state_dict()}

    def restore_world(self, environment: Tree, collector: Tree) -> None:
        self.renew_world()
        self._is_used = True
        try:
            self._collector.history.restore(environment, self.step // self.task.num_envs)
        except WorldLost:
            raise
        except (Exception, SystemExit) as error:
            raise WorldLost(f"it raised {describe_with_place(error)}") from error
        if collector["shown"] is not None:
            self._collector.world.load_state_dict(collector["shown"])
        self._seed = collector["seed"]
        self._open_block()
        self._collector.load_state_dict(collector)
        if self._collector.history.method == "snapshot":
            self.environment_state()  # which a failure before the next save goes back to

    def leave_world(self, collector: Mapping[str, Any], seed: int) -> None:
        self.renew_world()
        self.begin(seed)
        self._collector.load_state_dict({**collector, "held": self._collector.state_dict()["held"]})
        if (tick := self._collector.tick) % self.task.ticks:
            out = self._collector.rows.outcomes
            out.truncated[tick - 1] = ~out.terminated[tick - 1]
        self.environment_state()  # which a failure before the next save goes back to

    def renew_world(self) -> None:
        if self._is_used:
            self.close()
            self._build_world()

    def close(self) -> None:
        self._collector.world.close()

    def _get_learner(self) -> Learner:
        return self._learner.get()

    def _put_learner(self, learner: Learner) -> None:
        self._learner.put(learner)

    def _build_world(self) -> None:
        world = self._make_world()
        history = History(world, may_replay=self._may_replay)
        self.unrestorable, self._is_used, self.is_interrupted = history.obstacle, False, False
        self._collector = HostCollector(world, history, self.rig, self._actor)

    def _open_block(self) -> None:
        block, task = self._block_at(self.step), self.task
        ticks = block.windows * task.ticks
        noise = self.backend.noise(block)
        sensor = None
        if self.coupling.is_noisy:
            shape = (ticks, 2, task.num_envs, task.observations.size)
            sensor = block.generator(self._seed, "sensors").standard_normal(shape, np.float32)
        origin = block.number * ticks
        self._collector.open_block(origin, ticks, noise.reshape(ticks, *noise.shape[2:]), sensor)
        self._collector.tick = self.step // task.num_envs - origin
        self._drawn = jax.tree.flatten(self.backend.draw(block))

    def _advance(self, until: int) -> tuple[Steps, Updates, RunError | None]:
        with self._collector.history.global_rng.active():
            return self._collect_and_learn(until)

    def _collect_and_learn(self, until: int) -> tuple[Steps, Updates, RunError | None]:
        collector, size, provider = self._collector, self.task.ticks, self.course.provider
        if collector.tick == self.block_windows * size:
            self._open_block()
        limit = collector.tick // size + 1 if provider.observes else self.block_windows
        last = min(until // self.task.num_envs - collector.origin, limit * size)
        collector.plan(last)
        ends: list[int] = []
        measures: list[Array] = []
        names: tuple[str, ...] = ()
        failure, learns = None, self.backend.learns
        params = self._actor.prepare(self._learner.policy())
        while collector.tick < last and failure is None:
            first = collector.tick
            goal = min(last, (first // size + 1) * size)
            try:
                collector.collect(params, goal)
            except KeyboardInterrupt as error:  # a second signal, in an environment that hangs
                failure = error
            except (Exception, SystemExit) as error:
                failure = self._blame(error)
            collector.settle(first)
            failure = collector.take_back_from_fault(first) or failure
            self.is_interrupted = failure is not None
            if collector.tick < goal or goal % size:
                break
            if learns:
                measured = self._learn(goal // size - 1)
                names, params = measured.names, self._actor.prepare(self._learner.policy())
                measures.append(np.asarray(measured.values))
                ends.append((collector.origin + goal) * self.task.num_envs)
                failure = None if measures[-1][-1] else learner_diverged(ends[-1])
            if provider.observes and failure is None:
                provider.observe(collector.window(with_regime=False))
        updates = Updates(np.array(ends), names, np.stack(measures)[:, :-1]) if ends else NO_UPDATES
        return collector.steps(), updates, failure

    def _learn(self, row: int) -> Measures:
        columns, structure = self._drawn
        drawn = jax.tree.unflatten(structure, [column[row, ...] for column in columns])
        return self._learner.learn(self._collector.window(with_regime=self.sees_boundaries), drawn)

    def _blame(self, error: BaseException) -> RunError:
        collector = self._collector
        step = (collector.origin + collector.tick) * self.task.num_envs
        if isinstance(error, MalformedResult | InputError):
            cause = f"the environment cannot be used: {error}"
        elif not np.isfinite(collector.world.observation).all():
            cause = "the environment returned an observation that is NaN or infinite"
        else:
            culprit = "policy" if collector.is_acting else "environment"
            cause = f"the {culprit} raised {describe_with_place(error)}"
        failure = RunError(f"step {step}: {cause}")
        failure.__cause__ = error
        return failure
