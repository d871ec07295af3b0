"""Policy types: each one says which backend its section asks for, and with what."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

from sealegs.entry.policy_sections import (
    DQNLearn,
    DQNSection,
    PolicySection,
    PPOSection,
    SACSection,
)
from sealegs.entry.sections import Component, Section
from sealegs.errors import SettingError

if TYPE_CHECKING:
    from sealegs.algorithms.task import Task

_TORCH_ADAM_EPSILON = 1e-8


class Policy(Component):
    """The base of a policy type. A subclass names any registered backend in `algorithm`."""

    section: ClassVar[type[Section]] = PolicySection
    config = PolicySection.default_config()

    def algorithm(self, seed: int) -> dict[str, Any]:
        """The `algorithm` section of the experiment."""
        raise SettingError(("type",), f"{type(self).__name__} must define algorithm(self, seed)")

    def gradient_steps(self, window_steps: int) -> int:
        """How far a round moves the count that `eval_freq` and `max_train_iter` refer to."""
        return 1

    def window_params(self, window_steps: int) -> dict[str, Any]:
        """The backend's `params` that depend on the length of a round."""
        return {}

    def warmup_steps(self) -> int:
        """Steps that are collected before the first gradient step."""
        return 0

    def check(self, task: "Task") -> None:
        """Refuse a `model` section that was written for another environment."""
        model, size, outputs = self.fields.model, task.observations.size, task.actions.outputs
        if model.obs_shape and math.prod(model.obs_shape) != size:
            problem = f"is {self.cfg.model.obs_shape}, but an observation has {size} numbers"
            raise SettingError(("model", "obs_shape"), problem)
        if model.action_shape and sum(model.action_shape) != outputs:
            problem = f"is {self.cfg.model.action_shape}, but the environment's is {outputs}"
            raise SettingError(("model", "action_shape"), problem)

    def _shared_params(self, seed: int) -> dict[str, Any]:
        """Like the rest, these leave nothing that affects learning to a backend's default."""
        fields = self.fields
        return {
            "seed": seed,
            "activation": fields.model.activation,
            "layer_norm": fields.model.norm_type == "LN",
            "minibatch_size": fields.learn.batch_size,
            "optimizer": None,
            "adam_betas": (0.9, 0.999),
            "adam_epsilon": _TORCH_ADAM_EPSILON,
            "normalize_observations": False,
            "normalizer_horizon_steps": 1_000_000,
            "methods": fields.methods,
        }


class OffPolicy(Policy):
    """A policy that learns from the buffer, once that holds a minibatch."""

    def gradient_steps(self, window_steps: int) -> int:
        return int(self.fields.learn.update_per_collect)

    def warmup_steps(self) -> int:
        return int(max(self.fields.learn.batch_size, self.fields.random_collect_size))

    def _shared_params(self, seed: int) -> dict[str, Any]:
        fields = self.fields
        params = super()._shared_params(seed) | {
            "initializer": "uniform",
            "squash_outputs": False,
            "n_steps": fields.nstep,
            "prioritized": fields.priority,
            "gradient_steps": fields.learn.update_per_collect,
            "max_grad_norm": None,
            "reward_rms": None,
            "warmup_steps": self.warmup_steps(),
        }
        if not fields.priority_IS_weight:
            params |= {"importance_exponent": 0, "importance_anneal_gradient_steps": None}
        return params


class DQNPolicy(OffPolicy):
    """Double DQN with a squared error."""

    section = DQNSection
    config: ClassVar = {"type": "dqn", **DQNSection.default_config()}
    fields: DQNSection

    def algorithm(self, seed: int) -> dict[str, Any]:
        fields = self.fields
        model, epsilon = fields.model, fields.other.eps
        width = model.head_hidden_size or model.encoder_hidden_size_list[-1]
        params = {
            **self._shared_params(seed),
            **self._target_params(),
            "shared_sizes": model.encoder_hidden_size_list,
            "hidden_sizes": [width] * model.head_layer_num,
            "critic_sizes": None,
            "learning_rate": fields.learn.learning_rate,
            "dueling": model.dueling,
            "double": True,
            "gamma": fields.discount_factor,
            "huber_threshold": None,
            "random_steps": fields.random_collect_size,
            "epsilon_schedule": "exponential" if epsilon.type == "exp" else "linear",
            "epsilon_start": epsilon.start,
            "epsilon_end": epsilon.end,
            "epsilon_decay_steps": epsilon.decay,
        }
        return {"name": "dqn", "params": params}

    def _target_params(self) -> dict[str, Any]:
        every, theta = self.fields.learn.target_update_freq, self.fields.learn.target_theta
        if every is None:
            return {"target_every_gradient_steps": 1, "target_step_size": theta}
        if theta != DQNLearn.model_fields["target_theta"].default:
            problem = f"does nothing while target_update_freq is {every}. Set that to None"
            raise SettingError(("learn", "target_theta"), problem)
        return {"target_every_gradient_steps": every, "target_step_size": 1}


class SACPolicy(OffPolicy):
    """Soft actor-critic, with an Adam each for the critics, the actor and the temperature."""

    section = SACSection
    config: ClassVar = {"type": "sac", **SACSection.default_config()}
    fields: SACSection

    def algorithm(self, seed: int) -> dict[str, Any]:
        model, learn, entropy = self.fields.model, self.fields.learn, self._entropy_per_number()
        rates = {
            "critic_1": learn.learning_rate_q,
            "critic_2": learn.learning_rate_q,
            "log_alpha": learn.learning_rate_alpha,
        }
        own_rates = {
            group: {"id": "adam", "kwargs": {"learning_rate": rate}}
            for group, rate in rates.items()
            if rate != learn.learning_rate_policy
        }
        params = {
            **self._shared_params(seed),
            "shared_sizes": [],
            "hidden_sizes": [model.actor_head_hidden_size] * (1 + model.actor_head_layer_num),
            "critic_sizes": [model.critic_head_hidden_size] * (1 + model.critic_head_layer_num),
            "critic_layer_norm": model.norm_type == "LN",
            "learning_rate": learn.learning_rate_policy,
            "optimizer": own_rates or None,
            "gamma": learn.discount_factor,
            "target_step_size": learn.target_theta,
            "actor_every_gradient_steps": 1,
            "initial_alpha": learn.alpha,
            "target_entropy": entropy if learn.auto_alpha else None,
            "target_entropy_start": entropy,
            "target_entropy_decay_steps": 1,
        }
        return {"name": "sac", "params": params}

    def _entropy_per_number(self) -> float:
        target, shape = self.fields.learn.target_entropy, self.fields.model.action_shape
        if target is None:
            return -1.0
        if shape is None:
            raise SettingError(("model", "action_shape"), "is required by learn.target_entropy")
        return target / math.prod(shape)


class PPOPolicy(Policy):
    """PPO with a clipped value loss."""

    section = PPOSection
    config: ClassVar = {"type": "ppo", **PPOSection.default_config()}
    fields: PPOSection

    def algorithm(self, seed: int) -> dict[str, Any]:
        fields, learn = self.fields, self.fields.learn
        params = {
            **self._shared_params(seed),
            **self._network_params(),
            "initializer": "orthogonal" if learn.ppo_param_init else "uniform",
            "initial_log_std": -0.5 if learn.ppo_param_init else 0.0,
            "learning_rate": learn.learning_rate,
            "anneal_learning_rate": False,
            "reward_centring": 0.0,
            "buffer_steps": None,
            "epochs": learn.epoch_per_collect,
            "gamma": fields.collect.discount_factor,
            "gae_lambda": fields.collect.gae_lambda,
            "clip_ratio": learn.clip_ratio,
            "clip_value": learn.clip_ratio,
            "entropy_weight": learn.entropy_weight,
            "value_weight": learn.value_weight / 2,  # DI-engine halves the squared error
            "max_grad_norm": learn.grad_clip_value if learn.grad_clip_type else None,
            "normalize_advantages": learn.adv_norm,
            "normalize_values": learn.value_norm,
            "recompute_advantages": fields.recompute_adv,
        }
        return {"name": "ppo", "params": params}

    def gradient_steps(self, window_steps: int) -> int:
        learn = self.fields.learn
        return learn.epoch_per_collect * math.ceil(window_steps / learn.batch_size)

    def window_params(self, window_steps: int) -> dict[str, Any]:
        learn = self.fields.learn
        if (scheduler := learn.lr_scheduler) is None:
            return {}
        fall = {
            "init_value": learn.learning_rate,
            "end_value": learn.learning_rate * scheduler.min_lr_lambda,
            "transition_steps": scheduler.epoch_num * self.gradient_steps(window_steps),
        }
        schedule = {"id": "linear_schedule", "kwargs": fall}
        return {"optimizer": {"id": "adam", "kwargs": {"learning_rate": schedule}}}

    def check(self, task: "Task") -> None:
        said, actual = self.fields.action_space, ("continuous", "discrete")[task.actions.discrete]
        if said != actual:
            raise SettingError(("action_space",), f"is {said!r}, but these actions are {actual}")
        super().check(task)

    def _network_params(self) -> dict[str, Any]:
        model, is_continuous = self.fields.model, self.fields.action_space == "continuous"
        encoder = list(model.encoder_hidden_size_list)
        shared, own = (encoder, []) if model.share_encoder else ([], encoder)
        return {
            "shared_sizes": shared,
            "hidden_sizes": own + [model.actor_head_hidden_size] * model.actor_head_layer_num,
            "critic_sizes": own + [model.critic_head_hidden_size] * model.critic_head_layer_num,
            "squash_outputs": is_continuous and model.bound_type == "tanh",
        }
