"""DQN: epsilon-greedy acting, and a gradient step toward a target network."""

from functools import partial

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.dqn import schedules
from sealegs.algorithms.dqn.loss import Batch, Objective
from sealegs.algorithms.dqn.settings import DQNSettings
from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.off_policy.algorithm import OffPolicyAlgorithm
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array
from sealegs.buffers.replay import Sample
from sealegs.buffers.rollout import Rollout
from sealegs.config.parsing.source import FROM_ROOT
from sealegs.errors import SettingError
from sealegs.policies.networks import Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.q_network import QNetwork, epsilon_greedy_noise


class DQN(OffPolicyAlgorithm):
    settings: DQNSettings
    stochastic = False

    def __init__(self, task: Task, settings: DQNSettings) -> None:
        if not task.actions.discrete:
            raise SettingError(
                (FROM_ROOT, "algorithm", "name"),
                "dqn needs Discrete or MultiDiscrete actions, and these are a Box. Use sac, ppo, "
                "or add the wrapper {id: DiscretizeAction, kwargs: {bins: 11}} to env.wrappers",
            )
        super().__init__(task, settings)
        self.objective = Objective(self.policy, settings)
        self.period = settings.target_every_gradient_steps

    def network(self, layout: ObservationLayout) -> Network:
        if self.task.policy is not None:
            return super().network(layout)
        outputs, dueling = self.task.actions.outputs, self.settings.dueling
        return QNetwork(self.settings, layout, self.features, outputs, dueling=dueling)

    def noise(self, block: Block) -> Array:
        task = self.task
        ages = block.ages[:, None] + np.arange(task.window_steps)
        ages = ages.reshape(block.windows, task.window_length, task.num_envs)
        epsilon = schedules.epsilon(self.settings, ages)
        rng = block.generator(self.seed, "actions")
        return epsilon_greedy_noise(task.actions, rng, epsilon, ages.shape)

    def draw_own(self, block: Block) -> Array:
        return schedules.epsilon(self.settings, block.ages).astype(np.float32)

    def learn(
        self, params: Params, rollout: Rollout, context: UpdateContext
    ) -> tuple[Params, Metrics]:
        params, metrics = super().learn(params, rollout, context)
        epsilon = jnp.where(self.gradient_steps(context.draws) > 0, context.draws.own, jnp.nan)
        return params, {**metrics, "epsilon": epsilon}

    def learn_from(
        self, params: Params, sample: Sample, context: UpdateContext, index: Array, is_due: Array
    ) -> tuple[Params, dict[str, Array]]:
        target, share = params.statistics["target"], self.settings.target_step_size
        next_value = self.objective.next_value(
            self.unflatten(params.weights),
            self.unflatten(target),
            self.inputs(params, sample.next_observation),
            sample.next_mask,
            sample.next_follows,
        )
        returns = sample.reward[:, None] + sample.discount[:, None] * next_value
        inputs = self.inputs(params, sample.observation)
        batch = Batch(inputs, sample.action, returns, sample.weight, sample.follows)
        loss = partial(self.objective.loss, batch=batch)
        params, metrics = context.gradient_step(params, loss, index)
        moved = params.weights if share == 1 else target + share * (params.weights - target)
        target = jnp.where(is_due, moved, target)
        return params._replace(statistics={**params.statistics, "target": target}), metrics
