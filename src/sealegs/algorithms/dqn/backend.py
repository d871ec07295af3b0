"""The DQN backend: store a window, then take gradient steps on replayed minibatches."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.adam import ClippedAdam
from sealegs.algorithms.backend import (
    Backend,
    Block,
    Diagnostics,
    Learner,
    Task,
    Window,
    generator,
)
from sealegs.algorithms.dqn import schedules
from sealegs.algorithms.dqn.loss import MEASURES, Batch, Objective
from sealegs.algorithms.dqn.replay import Buffer, Replay
from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.algorithms.flat import Flattener
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.stack import Methods
from sealegs.arrays import Array, Tree
from sealegs.config.source import FROM_ROOT
from sealegs.errors import SettingError
from sealegs.policies.network_policy import NetworkPolicy, Prepared
from sealegs.policies.networks import Network
from sealegs.policies.q_network import QNetwork, epsilon_greedy_noise


class Drawn(NamedTuple):
    """What one update needs from the host."""

    picks: Array
    """Random numbers for each gradient step's minibatch."""
    schedule: Array
    """As one vector, which costs one transfer: the number of gradient steps to take, how many
    have been taken since the target network last moved, beta and epsilon."""
    methods: Tree


class _Loop(NamedTuple):
    """What one gradient step hands to the next."""

    flat: Array
    optimizer: Tree
    target: Array
    buffer: Buffer
    measures: Array


class DQN(Backend):
    policy: NetworkPolicy
    takes_policy = True

    def __init__(self, task: Task, settings: DQNSettings) -> None:
        super().__init__(task)
        self.settings, self.seed = settings, settings.seed
        layout, actions = task.observations, task.actions
        if not actions.discrete:
            raise SettingError(
                (FROM_ROOT, "algorithm", "name"),
                "dqn needs Discrete or MultiDiscrete actions, and these are a Box. Use ppo, or "
                "add the wrapper {id: DiscretizeAction, kwargs: {bins: 11}} to env.wrappers",
            )
        network: Network = (
            QNetwork(settings, layout, layout.size, actions.outputs, dueling=settings.dueling)
            if task.policy is None
            else task.network(settings, layout, layout.size)
        )
        self.policy = NetworkPolicy(
            layout, actions, network, normalizes=settings.normalize_observations
        )
        self.objective = Objective(self.policy, settings)
        self.replay = Replay(
            settings,
            observation_size=layout.size,
            action_shape=actions.shape,
            mask_size=actions.outputs,
            copies=task.num_envs,
        )
        self._adam = ClippedAdam(settings.adam_betas, settings.adam_epsilon, settings.max_grad_norm)
        self.methods = Methods(settings, Host(task, self.policy, self.seed))
        self.grants = self.methods.grants

    def init(self) -> Learner:
        params = self.policy.init(generator(self.seed, "weights"))
        optimizer = self._adam.init(params["weights"])
        loss = {"target": _flat(params)}
        if any(method["name"] == "reset" for method in self.settings.methods):
            # It puts `loss` back as it is here, and the next update then empties the buffer.
            loss["is_new"] = np.array(True)
        return self.methods.init(Learner(params, optimizer, loss, self.replay.empty()))

    def start_from(self, learner: Learner, policy: Tree) -> Learner:
        loss = {**learner.loss, "target": _flat(policy)}
        return self.methods.start_from(learner._replace(policy=policy, loss=loss))

    def noise(self, block: Block) -> Array:
        task = self.task
        steps = block.first_steps[:, None] + np.arange(task.window_steps)
        steps = steps.reshape(block.windows, task.ticks, task.num_envs)
        rng, epsilon = (
            block.generator(self.seed, "actions"),
            schedules.epsilon(self.settings, steps),
        )
        return epsilon_greedy_noise(task.actions, rng, epsilon, steps.shape)

    def draw(self, block: Block) -> Drawn:
        settings, size = self.settings, self.task.window_steps
        most = schedules.gradient_steps_per_window(settings, size)
        shape = (block.windows, most, settings.minibatch_size)
        taken = schedules.gradient_steps_by(settings, size, block.first_steps)
        schedule = [
            schedules.gradient_steps_by(settings, size, block.first_steps + size) - taken,
            taken % settings.target_every_gradient_steps,
            schedules.importance_exponent(settings, taken),
            schedules.epsilon(settings, block.first_steps),
        ]
        picks = self.replay.draw_picks(block.generator(self.seed, "minibatches"), shape)
        return Drawn(picks, np.stack(schedule, -1, dtype=np.float32), self.methods.draw(block))

    def update(self, learner: Learner, window: Window, drawn: Drawn) -> tuple[Learner, Diagnostics]:
        settings, policy = self.settings, self.policy
        count, phase, beta, epsilon = drawn.schedule
        methods = self.methods.begin(learner, window, drawn.methods, count)
        horizon = settings.normalizer_horizon_steps
        params = policy.track(jnp, learner.policy, window.rows().observation, horizon)
        prepared, flattener = policy.prepare(jnp, params), Flattener(params["weights"])

        def loss(flat: Array, batch: Batch, index: Array) -> tuple[Array, tuple[Array, Array]]:
            own, (error, measures) = self.objective.loss(flattener.unflatten(flat), batch)
            total, measures = methods.add_loss(own, measures, flat, index)
            return total, (error, measures)

        def gradient_step(index: Array, loop: _Loop) -> _Loop:
            networks = flattener.unflatten(loop.flat), flattener.unflatten(loop.target)
            row, batch = self._minibatch(
                loop.buffer, drawn.picks[index], prepared, *networks, beta, window.mask is not None
            )
            gradient, (error, measures) = jax.grad(loss, has_aux=True)(loop.flat, batch, index)
            direction, optimizer = self._adam.update(gradient, loop.optimizer)
            rate = settings.learning_rate
            flat = methods.after_step(loop.flat - rate * direction, rate)
            return _Loop(
                flat,
                optimizer,
                self._follow(loop.target, flat, phase.astype(jnp.int32) + index + 1),
                self.replay.reprioritize(loop.buffer, row, error),
                loop.measures + measures,
            )

        buffer, names = learner.replay_buffer, (*MEASURES, *self.methods.measures)
        kept = dict(learner.loss)
        if "is_new" in kept:
            buffer, kept["is_new"] = self.replay.clear(buffer, kept["is_new"]), jnp.array(False)
        start = _Loop(
            flattener.flatten(params["weights"]),
            learner.optimizer,
            learner.loss["target"],
            self.replay.add(buffer, window),
            jnp.zeros(len(names)),
        )
        if len(drawn.picks) == 1 and not settings.prioritized:
            # A loop around a lone step adds a quarter to its time. The warm-up discards it.
            taken = gradient_step(jnp.int32(0), start)
            end = jax.tree.map(lambda x, y: x if x is y else jnp.where(count, x, y), taken, start)
        else:
            end = jax.lax.fori_loop(0, count.astype(jnp.int32), gradient_step, start)

        params = {**params, "weights": flattener.unflatten(end.flat)}
        # During the warm-up all are NaN, which leaves the window out of `updates.jsonl`.
        diagnostics = dict(zip(names, end.measures / count, strict=True))
        diagnostics["epsilon"] = jnp.where(count > 0, epsilon, jnp.nan)
        kept["target"] = end.target
        return methods.finish(Learner(params, end.optimizer, kept, end.buffer), diagnostics)

    def _minibatch(
        self,
        buffer: Buffer,
        picks: Array,
        prepared: Prepared,
        weights: Tree,
        target_weights: Tree,
        beta: Array,
        masked: bool,
    ) -> tuple[Array, Batch]:
        sample = self.replay.sample(buffer, picks)
        inputs, next_inputs = (
            self.policy.inputs(jnp, prepared, observation, None)
            for observation in (sample.observation, sample.next_observation)
        )
        mask = sample.next_mask if masked else None
        next_value = self.objective.next_value(weights, target_weights, next_inputs, mask)
        target = sample.reward[:, None] + sample.discount[:, None] * next_value
        weight = sample.rarity**beta if self.settings.prioritized else sample.rarity
        return sample.row, Batch(inputs, sample.action, target, weight)

    def _follow(self, target: Array, flat: Array, gradient_steps: Array) -> Array:
        """The target network's weights after a gradient step."""
        share = self.settings.target_step_size
        moved = flat if share == 1 else target + share * (flat - target)
        is_due = gradient_steps % self.settings.target_every_gradient_steps == 0
        return jnp.where(is_due, moved, target)


def _flat(params: Tree) -> Array:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(params["weights"])])
