"""The engine for a compiled environment: one loop that collects and learns, many windows a call."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Backend, Learner, Window
from sealegs.arrays import Array, Tree
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.seeds import KeyStreams, copy_seeds
from sealegs.errors import RunError
from sealegs.training.compiled_window import Collector, Inputs, World
from sealegs.training.engine import Engine, Rig
from sealegs.training.learning import Measures, learn
from sealegs.training.stretch import Steps, Updates, cut_at_fault, learner_diverged
from sealegs.training.trees import named_leaves, with_leaves


class _Outputs(NamedTuple):
    steps: Steps
    measures: Measures
    window: Window | None
    """For a provider that observes."""


class CompiledEngine(Engine):
    """Its state always lies between two windows.

    To pause inside a window, the window is run and its state thrown away. Being pure, it gives the
    same steps when it is run again.
    """

    def __init__(self, env: CompiledEnv, rig: Rig) -> None:
        super().__init__(rig)
        self._env = env
        self.learner = self.backend.init()
        self.smallest_call = self.task.window_steps
        self._observes = self.course.provider.observes
        self._capacity = 1 if self._observes else self.block_windows
        collector = Collector(env, rig)
        now = jax.tree.map(lambda x: x[0], self.course.plan(0, 1)[1])
        self._blank = self._world = collector.blank_world(now)
        window = jax.jit(partial(_run_window, collector, self.backend, self._observes))
        self._run = self._program("windows", partial(_run_windows, window), donate_argnums=1)
        self._seed = 0
        self._drawn: tuple[int, Tree] | None = None

    @property
    def labels_itself(self) -> bool:
        return bool(self._env.regime_labels)

    @cached_property
    def is_masked(self) -> bool:
        masks = jax.vmap(self._env.action_mask, axis_size=self.task.num_envs)
        return jax.eval_shape(masks, self._blank.shown.state) is not None

    def begin(self, seed: int) -> None:
        self._seed, self._world, self._drawn = seed, self._blank, None

    def environment_state(self) -> dict[str, Any]:
        return named_leaves(self._world.shown)

    def collector_state(self) -> dict[str, Any]:
        return {"seed": self._seed, "arrays": named_leaves(self._world._replace(shown=None))}

    def restore_world(self, environment: Tree, collector: Tree) -> None:
        self.begin(collector["seed"])
        rest = with_leaves(self._blank._replace(shown=None), collector["arrays"])
        self._world = rest._replace(shown=with_leaves(self._blank.shown, environment))

    def _get_learner(self) -> Learner:
        return self._learner

    def _put_learner(self, learner: Learner) -> None:
        self._learner = learner

    def _advance(self, until: int) -> tuple[Steps, Updates, RunError | None]:
        size, copies = self.task.window_steps, self.task.num_envs
        first = self.step // size
        room = min(self._capacity, self.block_windows - first % self.block_windows)
        wanted = min(until // size - first, room)
        can_end = self._env.episodic and not self.rig.auto_reset
        state, outputs, count = self._call(first, max(wanted, 1), keep=not wanted or can_end)

        ticks = count * self.task.ticks
        steps = Steps(*(x.reshape(ticks, *x.shape[2:]) for x in outputs.steps))
        steps = steps.between(
            (self.step - first * size) // copies, (until - first * size) // copies
        )
        sound, _ = cut_at_fault(steps, self.step)
        whole = (self.step + sound.reward.size) // size - first
        if whole == count:
            self._learner, self._world = state
        elif whole and can_end:
            self._learner, self._world = self._call(first, whole, keep=False)[0]

        values = outputs.measures.values[:whole]
        ends = (first + 1 + np.arange(whole)) * size
        if whole and not values[-1, -1]:
            failure: RunError | None = learner_diverged(int(ends[-1]))
        else:
            failure = None
            if whole and outputs.window is not None:
                self.course.provider.observe(jax.tree.map(lambda x: x[0], outputs.window))
        return steps, Updates(ends, outputs.measures.names, values[:, :-1]), failure

    def _call(self, first: int, windows: int, *, keep: bool) -> tuple[Tree, _Outputs, int]:
        """Run from window number `first`. Unless `keep`, the present replay buffer is used up."""
        inputs, offset = self._inputs(first)
        buffer = self.learner.replay_buffer
        state, outputs, last = self._run(
            (self.learner._replace(replay_buffer=()), self._world),
            jax.tree.map(jnp.copy, buffer) if keep else buffer,
            inputs,
            np.array([offset, offset + windows], np.int32),
        )
        stop = int(last)
        return state, jax.tree.map(lambda x: np.asarray(x)[offset:stop], outputs), stop - offset

    def _inputs(self, window: int) -> tuple[Tree, int]:
        """Arrays with a row for each window that a call could cover, and the row of this one."""
        block = self._block_at(window * self.task.window_steps)
        origin, ticks = block.number * block.windows, self.task.ticks
        if self._drawn is None or self._drawn[0] != block.number:
            streams = KeyStreams(copy_seeds(self._seed, self.task.num_envs))
            keys = streams.keys(origin * ticks, block.windows * ticks)
            conditions = None if self._observes else self._conditions(origin, block.windows)
            inputs = Inputs(conditions, self._by_window(keys), self.backend.noise(block))
            self._drawn = block.number, (inputs, self.backend.draw(block))
        if not self._observes:
            return self._drawn[1], window - origin
        inputs, drawn = jax.tree.map(lambda x: x[window - origin][None], self._drawn[1])
        return (inputs._replace(conditions=self._conditions(window, 1)), drawn), 0

    def _conditions(self, first: int, windows: int) -> Tree:
        ticks = self.task.ticks
        return jax.tree.map(self._by_window, self.course.plan(first * ticks, windows * ticks)[1])

    def _by_window(self, array: Array) -> Array:
        return array.reshape(-1, self.task.ticks, *array.shape[1:])


def _run_window(
    collector: Collector, backend: Backend, observed: bool, state: tuple[Learner, World], row: Tree
) -> tuple[tuple[Learner, World], _Outputs]:
    (learner, world), (inputs, drawn) = state, row
    world, window, steps = collector.collect(learner.policy, world, inputs)
    learner, measures = learn(backend, learner, window, drawn)
    return (learner, world), _Outputs(
        steps, measures, window._replace(regime=None) if observed else None
    )


def _run_windows(
    run_window: Callable[..., Tree], state: Tree, buffer: Tree, inputs: Tree, bounds: Array
) -> tuple[Tree, _Outputs, Array]:
    """Run the rows of `inputs` within `bounds`, and stop after any window with a fault."""
    state = (state[0]._replace(replay_buffer=buffer), state[1])
    capacity = len(inputs[0].keys)

    def row(index: Array) -> Tree:
        return jax.tree.map(
            lambda x: jax.lax.dynamic_index_in_dim(x, index, keepdims=False), inputs
        )

    def body(loop: Tree) -> Tree:
        state, outputs, index, _ = loop
        state, new = run_window(state, row(index))
        outputs = jax.tree.map(
            lambda rows, x: jax.lax.dynamic_update_index_in_dim(rows, x, index, 0), outputs, new
        )
        return state, outputs, index + 1, ~new.steps.fault.any() & (new.measures.values[-1] > 0)

    shapes = jax.eval_shape(run_window, state, row(bounds[0]))[1]
    outputs = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape), x.dtype), shapes)
    start = (state, outputs, bounds[0], jnp.array(True))
    return jax.lax.while_loop(lambda loop: loop[3] & (loop[2] < bounds[1]), body, start)[:3]
