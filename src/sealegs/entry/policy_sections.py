"""The `policy` section of a `main_config`, with DI-engine's names and DI-engine's defaults."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sealegs.config.settings import Count, FreeForm, Natural, NonNegative, Positive, Real, Share
from sealegs.entry.sections import Section
from sealegs.policies.activations import Activation


def activation_name(value: Any) -> Any:
    """`"tanh"` for `torch.nn.Tanh()`, for its class, and for itself."""
    kind = value if isinstance(value, type) else type(value)
    if kind.__module__.startswith("torch.nn"):
        return kind.__name__.lower()
    return value.lower() if isinstance(value, str) else value


_Shape = Annotated[
    list[Count] | None, BeforeValidator(lambda value: [value] if isinstance(value, int) else value)
]
_ActionSpace = Literal["discrete", "continuous"]


class Model(Section):
    obs_shape: _Shape = None
    """Checked against the environment, if it is given."""
    action_shape: _Shape = None
    """Checked against the environment, if it is given."""
    activation: Annotated[Activation, BeforeValidator(activation_name)] = "relu"
    """A name, or PyTorch's module of that name."""
    norm_type: Literal["LN"] | None = None
    """LayerNorm before each hidden activation."""


class EncodedModel(Model):
    encoder_hidden_size_list: Annotated[list[Count], Field(min_length=1)] = Field([128, 128, 64])
    """The layers that come before the heads."""


class LearnerHook(Section):
    inert = None

    load_ckpt_before_run: Annotated[str, BeforeValidator(lambda path: str(path or ""))] = ""
    """A run directory or checkpoint of Sealegs's, whose policy the run starts with."""


class Learner(Section):
    inert = None

    type: Literal["base"] = "base"
    """The kind of learner."""
    hook: LearnerHook
    """What happens around training."""


class Learn(Section):
    ignore_done: bool = False
    """Bootstrap at the end of every episode, as if it were a time limit."""
    resume_training: bool = False
    """Keep to the directory `exp_name`, and resume or extend the run in it."""
    learner: Learner
    """The worker that trains."""


class Collector(Section):
    inert = None

    type: Literal["sample"] = "sample"
    """The kind of collector."""


class Collect(Section):
    inert = ("collector_env_num", "collector_logit")

    n_sample: Count | None = None
    """Steps in a round, over all environments, rounded up to a multiple of their number."""
    unroll_len: Literal[1] = 1
    """Steps in a training sample. No network is recurrent."""
    collector: Collector
    """The worker that steps the environment."""


class Evaluator(Section):
    inert = ("n_episode", "stop_value", "render", "figure_path")

    type: Literal["interaction"] = "interaction"
    """The kind of evaluator."""
    eval_freq: Count = 1000
    """Gradient steps between evaluations. It is rounded up to whole rounds."""


class Eval(Section):
    evaluator: Evaluator
    """The worker that scores the greedy policy."""


class Other(Section):
    inert = ("commander", "replay_buffer")


class PolicySection(Section):
    """What every policy has."""

    inert = (
        "load_path",
        "on_policy",
        "command",
        "bp_update_sync",
        "traj_len_inf",
        "transition_with_policy_data",
    )

    cuda: bool = False
    """Accepted. The run is on the CPU unless `run.device` says otherwise."""
    multi_gpu: bool = False
    """Accepted. The run is on one device, as DI-engine's is when one process is launched."""
    methods: list[Any] = Field([])
    """Continual methods, as in a document's `algorithm.params.methods`."""
    model: Model
    """The network."""
    learn: Learn
    """The update."""
    collect: Collect
    """A round of experience."""
    eval: Eval
    """Evaluation."""
    other: Other
    """Exploration and the buffer."""


class DQNModel(EncodedModel):
    dueling: bool = True
    """Estimate the state's value and each action's advantage separately."""
    head_hidden_size: Count | None = None
    """The width of each stream. When unset, that of the encoder's last layer."""
    head_layer_num: Natural = 1
    """The hidden layers of each stream."""


class DQNLearn(Learn):
    update_per_collect: Count = 3
    """Gradient steps in a round."""
    batch_size: Count = 64
    """Steps in one gradient step."""
    learning_rate: NonNegative = 1e-3
    """Adam's step size."""
    target_update_freq: Count | None = 100
    """Gradient steps between copies to the target network. Null uses `target_theta` instead."""
    target_theta: Annotated[Share, Field(gt=0)] = 0.005
    """How far the target network moves after every gradient step."""


class DQNCollect(Collect):
    n_sample: Count = 8
    """Steps in a round, over all environments, rounded up to a multiple of their number."""


class Epsilon(Section):
    type: Literal["exp", "linear"] = "exp"
    """How the chance of a random action falls."""
    start: Share = 0.95
    """That chance at first."""
    end: Share = 0.1
    """That chance in the end."""
    decay: Positive = 10_000
    """In environment steps: the time constant, or the length of the linear fall."""


class DQNOther(Other):
    eps: Epsilon
    """Exploration."""
    replay_buffer: FreeForm = Field({"type": "advanced", "replay_buffer_size": 10_000})
    """The buffer's own section."""


class OffPolicySection(PolicySection):
    nstep: Count = 1
    """How many rewards a target sums before it bootstraps."""
    priority: bool = False
    """Replay a step more often the larger its last error was."""
    priority_IS_weight: bool = False
    """Correct that bias with importance weights."""
    random_collect_size: Natural = 0
    """Steps of random actions before any learning."""


class DQNSection(OffPolicySection):
    discount_factor: Share = 0.97
    """The discount."""
    model: DQNModel
    learn: DQNLearn
    collect: DQNCollect
    other: DQNOther


class PPOModel(EncodedModel):
    inert = ("action_space", "fixed_sigma_value")

    share_encoder: bool = True
    """Whether actor and critic read one encoder, or one each."""
    actor_head_hidden_size: Count = 64
    """The width of the actor's head."""
    actor_head_layer_num: Natural = 1
    """Its hidden layers."""
    critic_head_hidden_size: Count = 64
    """The width of the critic's head."""
    critic_head_layer_num: Natural = 1
    """Its hidden layers."""
    sigma_type: Literal["independent"] = "independent"
    """A continuous action's deviation is learnt, and does not depend on the observation."""
    bound_type: Literal["tanh"] | None = None
    """Squash a continuous action's mean into its bounds."""


class LRScheduler(Section):
    epoch_num: Count
    """The rounds over which the learning rate falls linearly."""
    min_lr_lambda: Share
    """The share of it that is left."""


class PPOLearn(Learn):
    inert = ("update_per_collect",)

    epoch_per_collect: Count = 10
    """Passes over each round."""
    batch_size: Count = 64
    """Steps in one gradient step."""
    learning_rate: NonNegative = 3e-4
    """Adam's step size."""
    lr_scheduler: LRScheduler | None = None
    """Null holds the step size."""
    value_weight: NonNegative = 0.5
    """The weight of half the critic's squared error."""
    entropy_weight: NonNegative = 0.0
    """The weight of the entropy bonus."""
    clip_ratio: Positive = 0.2
    """The clip on the probability ratio, and on the critic's output."""
    adv_norm: bool = True
    """Standardise the advantages within each minibatch."""
    value_norm: bool = True
    """Have the critic predict standardised returns."""
    ppo_param_init: bool = True
    """Start from orthogonal weights and a log deviation of -0.5, in place of uniform ones and 0."""
    grad_clip_type: Literal["clip_norm"] | None = "clip_norm"
    """Null leaves the gradient alone."""
    grad_clip_value: Positive = 0.5
    """The gradient is scaled down to this norm."""


class PPOCollect(Collect):
    discount_factor: Share = 0.99
    """The discount."""
    gae_lambda: Share = 0.95
    """The decay of the advantage trace."""


class PPOSection(PolicySection):
    action_space: _ActionSpace = "discrete"
    """Checked against the environment."""
    recompute_adv: bool = True
    """Estimate advantages again before each epoch."""
    priority: Literal[False] = False
    """PPO replays nothing."""
    priority_IS_weight: Literal[False] = False
    """PPO replays nothing."""
    model: PPOModel
    learn: PPOLearn
    collect: PPOCollect


class SACModel(Model):
    action_space: Literal["reparameterization"] = "reparameterization"
    """The actor gives a mean and a deviation, and its samples are squashed."""
    twin_critic: Literal[True] = True
    """There are two critics."""
    actor_head_hidden_size: Count = 64
    """The width of the actor."""
    actor_head_layer_num: Natural = 1
    """Its hidden layers after the first."""
    critic_head_hidden_size: Count = 64
    """The width of each critic."""
    critic_head_layer_num: Natural = 1
    """Its hidden layers after the first."""


class SACLearn(Learn):
    inert = ("init_w", "log_space", "reparameterization")

    update_per_collect: Count = 1
    """Gradient steps in a round."""
    batch_size: Count = 256
    """Steps in one gradient step."""
    learning_rate_q: NonNegative = 3e-4
    """The critics' step size."""
    learning_rate_policy: NonNegative = 3e-4
    """The actor's."""
    learning_rate_alpha: NonNegative = 3e-4
    """The temperature's."""
    target_theta: Annotated[Share, Field(gt=0)] = 0.005
    """How far the target critics move after every gradient step."""
    discount_factor: Share = 0.99
    """The discount."""
    alpha: Positive = 0.2
    """The temperature at first."""
    auto_alpha: bool = True
    """Adapt the temperature, to hold the entropy at `target_entropy`."""
    target_entropy: Real | None = None
    """Of the whole action. When unset, -1 for each of its numbers."""


class SACCollect(Collect):
    n_sample: Count = 1
    """Steps in a round, over all environments, rounded up to a multiple of their number."""


class SACOther(Other):
    replay_buffer: FreeForm = Field({"type": "advanced", "replay_buffer_size": 1_000_000})
    """The buffer's own section."""


class SACSection(OffPolicySection):
    random_collect_size: Natural = 10_000
    """Steps that the untrained policy takes before any learning."""
    model: SACModel
    learn: SACLearn
    collect: SACCollect
    other: SACOther
