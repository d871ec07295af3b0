"""SAC's networks, and its gradient step: the critics, then at intervals the actor."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.methods.update_context import UpdateContext
from sealegs.algorithms.noise import hashed_normal
from sealegs.algorithms.off_policy.algorithm import OffPolicyAlgorithm
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.sac.loss import Batch, Objective
from sealegs.algorithms.sac.settings import SACSettings
from sealegs.algorithms.settings import factory_in
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array
from sealegs.buffers.replay import Sample
from sealegs.config.parsing.source import FROM_ROOT, within
from sealegs.errors import SettingError
from sealegs.policies.actions import Continuous, actions_from_dict
from sealegs.policies.custom import custom_network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.sac_policy import CRITICS, SACPolicy, UserCritic
from sealegs.policies.tower import Tower


class SAC(OffPolicyAlgorithm):
    settings: SACSettings
    policy: SACPolicy
    separate_optimizers = True

    def __init__(self, task: Task, settings: SACSettings) -> None:
        if not (isinstance(task.actions, Continuous) and task.actions.is_bounded):
            raise SettingError(
                (FROM_ROOT, "algorithm", "name"),
                "sac needs Box actions with finite bounds. Use ppo, or dqn for discrete actions",
            )
        super().__init__(task, settings)
        self.objective = Objective(self.policy, settings)
        self.period = settings.actor_every_gradient_steps
        self._of_critics = [*CRITICS, "memory"] if self.memory else CRITICS
        """The parameter groups that the critics' loss trains."""

    def make_policy(self, layout: ObservationLayout) -> SACPolicy:
        settings = self.settings
        actions = actions_from_dict(self.task.actions.to_dict() | {"squashed": True})
        actor = self.task.network(settings, layout, actions.network_outputs, self.features)
        normalizes, inputs = settings.normalize_observations, self.features + actions.outputs
        policy = SACPolicy(layout, actions, actor, normalizes=normalizes, memory=self.memory)
        if settings.critic is None:
            sizes = (
                settings.hidden_sizes if settings.critic_sizes is None else settings.critic_sizes
            )
            style = replace(settings.style, layer_norm=settings.critic_layer_norm)
            policy.critic = Tower(inputs, sizes, 1, style, layout=layout)
        else:
            with within("critic"):
                factory, spaces = factory_in(settings.critic), self.task.spaces
                policy.critic = UserCritic(custom_network(factory, spaces, layout, inputs, 1))
        return policy

    def draw_own(self, block: Block) -> tuple[Array, Array]:
        """A key for each gradient step's samples of actions, and the target entropy."""
        settings, shape = self.settings, (block.windows, self.minibatches()[0], 2)
        keys = block.generator(self.seed, "samples").integers(2**32, size=shape, dtype=np.uint32)
        start, end = settings.target_entropy_start, settings.target_entropy or 0
        target = np.interp(block.ages, [0, settings.target_entropy_decay_steps], [start, end])
        return keys, target.astype(np.float32)

    def learn_from(
        self, params: Params, sample: Sample, context: UpdateContext, index: Array, is_due: Array
    ) -> tuple[Params, dict[str, Array]]:
        objective, target = self.objective, params.statistics["target"]
        weights, inputs = self.unflatten(params.weights), self.inputs(params, sample.observation)
        keys, entropy = context.draws.own
        noise, next_noise = hashed_normal(keys[index], (2, *sample.action.shape))
        seen = self.inputs(params, sample.next_observation)
        value, log_prob = objective.next_value(
            weights, self.unflatten(target), seen, next_noise, sample.next_follows
        )
        returns = sample.reward + sample.discount * value
        batch = Batch(inputs, jnp.tanh(sample.action), returns, sample.weight, sample.follows)
        critic_loss = partial(objective.critic_loss, batch=batch)
        params, metrics = context.gradient_step(params, critic_loss, index, self._of_critics)
        features = metrics.pop("features")

        def step_actor(params: Params) -> Params:
            loss = partial(
                objective.actor_loss, features=features, noise=noise, target_entropy=entropy
            )
            groups = [name for name in self.groups.slices if name not in self._of_critics]
            return context.gradient_step(params, loss, index, groups)[0]

        params = jax.lax.cond(is_due, step_actor, lambda params: params, params)
        target += self.settings.target_step_size * (params.weights - target)
        metrics |= {"entropy": -log_prob, "alpha": objective.alpha(weights)}
        return params._replace(statistics={**params.statistics, "target": target}), metrics
