"""The base of every algorithm that trains a network by gradient descent."""

from abc import abstractmethod
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import LABELS, Algorithm, Metrics, TrainState
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method_list import MethodList
from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.optimizer import Optimizer
from sealegs.algorithms.parameters import ParameterGroups, Params
from sealegs.algorithms.settings import GradientSettings, RecurrentSettings, factory_in
from sealegs.algorithms.task import Block, Task, generator
from sealegs.arrays import Array, Namespace, Tree
from sealegs.buffers.observations import Field, fields_of
from sealegs.buffers.rollout import Rollout
from sealegs.config.parsing.source import within
from sealegs.errors import SettingError
from sealegs.policies.custom import custom_memory
from sealegs.policies.memory import GRU, Memory
from sealegs.policies.network_policy import NetworkPolicy
from sealegs.policies.networks import Network
from sealegs.policies.observations import ObservationLayout
from sealegs.trees.operations import select


class Draws(NamedTuple):
    """What one update needs from the host."""

    own: Tree
    methods: Tree
    rate_scale: Array | None


class GradientAlgorithm(Algorithm):
    """Define `learn`. The network, the optimiser, the normaliser and the methods come from here.

    So do resuming, exporting and `Agent`, which need nothing but the state that `init` returns.
    """

    policy: NetworkPolicy
    takes_policy = True
    stochastic = True
    """Whether the policy is a distribution over actions, as `ewc` and `replay` need it to be."""
    separate_optimizers = False
    """Set it to train parameter groups by losses of their own: see `gradient_step`'s `groups`."""

    def __init__(self, task: Task, settings: GradientSettings) -> None:
        super().__init__(task)
        self.settings, self.seed = settings, settings.seed
        if self.anneals and task.total_steps is None:
            raise SettingError((), "annealing needs the length of the run. Give total_steps")
        if settings.head_per_regime and task.policy is not None:
            raise SettingError(
                ("head_per_regime",),
                "needs the built-in network. To choose heads in your own, use told_regime",
            )
        layout = task.observations
        if settings.knows_regime:
            layout = layout.with_regimes(task.regimes)
            self.privileges |= {LABELS}
        self.memory = self._make_memory(layout)
        self.features = layout.size + (self.memory.outputs if self.memory else 0)
        """How many numbers the networks read."""
        self.policy = self.make_policy(layout)
        # The seed of the example is fixed, because compiled code depends on it.
        self.groups = ParameterGroups(self.policy.init(generator(0, "example"))["weights"])
        self.methods = MethodList(settings, stochastic=self.stochastic)
        self.optimizer = Optimizer(
            settings,
            self.groups,
            separate=self.separate_optimizers,
            per_weight=self.methods.replace_units,
        )
        self.methods.attach(
            MethodContext(
                task, self.policy, self.groups, self.optimizer, settings, self.minibatches()
            )
        )
        self.privileges |= self.methods.privileges

    @abstractmethod
    def learn(
        self, params: Params, rollout: Rollout, context: UpdateContext
    ) -> tuple[Params, Metrics]:
        """Take one update's steps with `context.gradient_step`. Metrics are logged as means."""

    def make_policy(self, layout: ObservationLayout) -> NetworkPolicy:
        parts = layout, self.task.actions, self.network(layout)
        normalizes = self.settings.normalize_observations
        return NetworkPolicy(*parts, normalizes=normalizes, memory=self.memory)

    def network(self, layout: ObservationLayout) -> Network:
        return self.task.network(self.settings, layout, inputs=self.features)

    def minibatches(self) -> tuple[int, int]:
        """The most gradient steps that an update takes, and the rows in each."""
        return 1, self.task.window_steps

    def initial_params(self) -> Tree:
        return self.policy.init(generator(self.seed, "weights"))

    def initial_statistics(self, weights: Array) -> Tree:
        """`Params.statistics` before any update, for these initial weights."""
        return {}

    def initial_buffer(self) -> Tree:
        """`Params.buffer` before any update."""
        return self.replay.init() if self.replay else ()

    def stored_fields(self) -> list[Field]:
        """How a buffer is to hold each stretch of an observation."""
        task, policy = self.task, self.policy
        space = None if task.distorted or not task.spaces else task.spaces.observation_space
        carry = Field(slice(policy.observations.size, policy.input_size))
        return fields_of(policy.observations, space) + [carry] * bool(carry.size)

    def inherited_statistics(self, statistics: Tree, weights: Array) -> Tree:
        """The statistics of a new expert that starts with `weights`, given its predecessor's."""
        return statistics

    def draw_for_learning(self, block: Block) -> Tree:
        """`context.draws`: random numbers and schedules, with a row for each window."""
        return ()

    def gradient_steps(self, draws: Tree) -> Array | int:
        """How many steps the update with these draws takes."""
        return self.minibatches()[0]

    def value_scale(self, statistics: Tree) -> tuple[Array | float, Array | float]:
        """A value is the first of these, plus the second times the critic's output."""
        return 0.0, 1.0

    def unflatten(self, weights: Array) -> Tree:
        """`Params.weights` as the network takes them."""
        return self.groups.unflatten(weights)

    def inputs(self, params: Params, observation: Array) -> Array:
        """What the network reads, for `[rows]` of observations."""
        return self.policy.normalize(jnp, params.policy, observation)

    def init(self) -> TrainState:
        return self._initial_state(self.initial_params())

    def start_from(self, state: TrainState, params: Tree) -> TrainState:
        started = self._initial_state(params)
        methods = self.methods.start_from(state.methods, self._params_of(started, np))
        return started._replace(methods=methods)

    def restarted(self, state: TrainState) -> TrainState:
        if not self.methods.keep_weights:
            return self.init()
        fresh = self.initial_params()["weights"]
        exploration = {name: fresh[name] for name in fresh.keys() & {"log_std", "log_alpha"}}
        weights = {**state.params["weights"], **exploration}
        started = self._initial_state({**state.params, "weights": weights})
        return started._replace(methods=state.methods, memory=state.memory)

    def draw(self, block: Block) -> Draws:
        rate_scale = None
        if self.anneals and self.task.total_steps:
            left = np.maximum(1 - block.first_steps / self.task.total_steps, 0)
            rate_scale = left.astype(np.float32)
        return Draws(self.draw_for_learning(block), self.methods.draw(block), rate_scale)

    def update(
        self, state: TrainState, rollout: Rollout, draws: Draws
    ) -> tuple[TrainState, Metrics]:
        before = self._params_of(state, jnp)
        if self.memory is not None:
            rollout = self._with_carries(self.memory, state.params, rollout)
        if self.stochastic and self.replay is None and rollout.log_prob is None:
            rollout = rollout._replace(log_prob=self._log_prob(state.params, rollout))
        context = UpdateContext(
            self.methods,
            state,
            before,
            rollout,
            draws.own,
            draws.methods,
            rate_scale=1.0 if draws.rate_scale is None else draws.rate_scale,
            gradient_steps=self.gradient_steps(draws.own),
            value_scale=self.value_scale(state.statistics),
        )
        start = before._replace(buffer=state.buffer, gradient_states=context.gradient_states)
        # An on-policy update must see the observations as the policy did when it acted.
        is_off_policy = self.replay is not None
        after, metrics = self.learn(
            self._tracked(start, rollout) if is_off_policy else start, rollout, context
        )
        metrics = {name: jnp.mean(x) if jnp.ndim(x) else x for name, x in metrics.items()}
        if rollout.valid is not None:
            kept = start._replace(policy=after.policy, buffer=after.buffer)
            after = select(jnp.any(rollout.valid), after, kept)
            metrics = {
                name: jnp.where(rollout.valid.any(), x, jnp.nan) for name, x in metrics.items()
            }
        after, metrics = context.after_steps(after, metrics)
        # Last, so that no method reads the result, which would change how XLA rounds it.
        return context.finish(after if is_off_policy else self._tracked(after, rollout)), metrics

    def _make_memory(self, layout: ObservationLayout) -> Memory | None:
        settings, inputs = self.settings, layout.size + self.task.actions.outputs
        if not isinstance(settings, RecurrentSettings) or settings.memory is None:
            return None
        if (factory := factory_in(settings.memory)).id == "gru":
            if factory.kwargs:
                raise SettingError(("memory", "kwargs"), "gru takes none. Its size is memory_size")
            return GRU(layout, inputs, settings.memory_size, settings.style)
        with within("memory"):
            return custom_memory(factory, self.task.spaces, inputs, settings.memory_size)

    def _with_carries(self, memory: Memory, params: Tree, rollout: Rollout) -> Rollout:
        """The rollout, with each observation joined to its carry."""
        assert rollout.carry is not None
        observation = jnp.concatenate([rollout.observation, rollout.carry], -1)
        steps = rollout._replace(observation=observation).rows()
        # The end of an episode has cleared `next_carry`, but a truncated one still bootstraps.
        inputs = self.policy.normalize(jnp, params, steps.observation)
        _, state = memory.step(jnp, params["weights"]["memory"], inputs)
        carry = self.policy.carry_after(jnp, steps.action, state).reshape(rollout.carry.shape)
        following = jnp.concatenate([rollout.next_observation, carry], -1)
        return rollout._replace(observation=observation, next_observation=following)

    def _initial_state(self, params: Tree) -> TrainState:
        weights = self.groups.flatten(params["weights"], np)
        state = TrainState(
            params,
            self.optimizer.init(weights),
            self.initial_statistics(weights),
            buffer=self.initial_buffer(),
        )
        return self.methods.init(state, self._params_of(state, np))

    def _params_of(self, state: TrainState, xp: Namespace) -> Params:
        policy = dict(state.params)
        weights = self.groups.flatten(policy.pop("weights"), xp)
        return Params(weights, state.opt_state, policy, state.statistics)

    def _log_prob(self, params: Tree, rollout: Rollout) -> Array:
        """Only the actor's sample is taken while collecting. This is worked out for a window."""
        steps = rollout.rows()
        inputs = self.policy.normalize(jnp, params, steps.observation)
        distribution, _ = self.policy.evaluate(jnp, params["weights"], inputs, steps.mask)
        log_prob = self.policy.actions.log_prob(jnp, distribution, steps.action)
        return log_prob.reshape(rollout.reward.shape)

    def _tracked(self, params: Params, rollout: Rollout) -> Params:
        observation, horizon = rollout.rows().observation, self.settings.normalizer_horizon_steps
        return params._replace(policy=self.policy.track(jnp, params.policy, observation, horizon))
