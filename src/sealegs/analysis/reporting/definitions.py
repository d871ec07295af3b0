"""What each metric, diagnostic and privilege means, in a sentence for whoever reads a report."""

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.reporting import wording
from sealegs.analysis.scoring.metrics import Metric

GRANTS = {
    "boundaries": "was told when each shift happened",
    "labels": "was told which regime it was in",
}
FROZEN = {
    "final_performance": "The frozen policy's score at the cycle's end, over the regimes so far.",
    "forgetting": "Its score just after training in a regime, minus that at the cycle's end.",
    "zero_shot_transfer": "Its score just before training in a regime, minus the untrained score.",
    "forward_transfer": "The share of a restarted learner's shortfall in a segment that it avoids.",
}
_MEASURES = {
    "policy_loss": "The clipped policy objective that the update minimised.",
    "value_loss": "The critic's error against its return targets.",
    "critic_loss": "The critics' error against their temporal-difference targets.",
    "loss": "The loss that the update minimised.",
    "entropy": "How random the policy's actions are, in nats.",
    "kl": "How far the update moved the policy: the estimated KL divergence.",
    "clip_share": "The share of samples whose probability ratio was clipped.",
    "explained_variance": "The share of the returns' variance that the critic predicts. 1 is all.",
    "q_value": "The mean predicted value of the sampled actions.",
    "td_error": "The mean size of the temporal-difference error.",
    "epsilon": "The probability of a random action.",
    "alpha": "The temperature: the weight of entropy in the objective.",
    "score": "The score of the latest trial's policy.",
    "best_score": "The score of the policy that is kept.",
    "noise_scale": "The size of the perturbation that is tried next.",
    "context": "The expert that was being trained. Each run numbers its own as it founds them.",
    "contexts": "How many contexts the learner has founded.",
    "novelty": "The evidence that no known context fits. Enough of it founds a new one.",
    "frozen": "Whether the learner had stopped updating its weights.",
    "redo_recycled": "How many dormant units ReDo has reinitialised.",
    "continual_backprop_replaced": "How many units continual backprop has replaced.",
    "dormant_share": "The share of a layer's ReLU units that are almost never active.",
    "saturated_share": "The share of a layer's tanh activations further than 0.99 from zero.",
    "effective_rank": "How many independent directions a layer's activations use: the exponential "
    "of the entropy of their singular values. A fall is a sign of lost plasticity.",
    "weight_norm": "The Euclidean norm of a layer's parameters.",
    "distance_from_init": "The Euclidean distance of a layer's parameters from their first values.",
}
_SUFFIXES = {
    "_boundaries": "How many boundaries the method {} has reacted to.",
    "_loss": "The term that {} adds to the loss.",
}


def of_metric(study: Comparison, metric: Metric) -> str:
    """The definition under this study's signal and protocol, or else the metric's description."""
    signal, scoring = wording.signal_name(study), study.scoring
    by_episode, reference = study.digests[0].by_episode, wording.reference_name(study)
    bounded = any(each.upper_bound is not None for each in study.digests)
    alpha, never = scoring.alpha, "One that never came counts as its segment's length."
    adapted = f"the run has, for good, closed {alpha or 0.632:.0%} of the gap to the reference"
    recovered = f"the run stays near the reference, which is {reference}"
    if scoring.protocol == "paper":
        never = "One that never came counts as the rest of the run."
        adapted = f"the running mean reaches {0.5 if alpha is None else alpha:g} of the upper bound"
        recovered = "the running mean is within epsilon of the upper bound"
    known = {
        "lifetime_reward": f"The {signal}, averaged over all the steps of a run"
        + ": the area under its curve, divided by the steps" * by_episode
        + ".",
        "mean_episode_return": "The plain mean over a run's episodes, short and long alike.",
        "regret": f"How far the {signal} lay below {reference}, averaged over the steps.",
        "per_configuration_reward": f"The mean {signal} in a regime. All regimes weigh the same.",
        "adaptation_speed": f"Steps after a shift until {adapted}. {never}",
        "recovery_time": f"Steps after a shift until {recovered}. {never}",
        "forgetting": f"The mean {signal} on the first visit to a regime, minus that on the "
        "second. Below zero, the second went better.",
        "stability": f"The variance of the {signal} within a regime.",
        "performance_gap": f"How far below {'the upper bound' if bounded else 'the reference'} "
        f"the {signal} settled on the first visit to a regime.",
        "zero_shot_reward": f"The {signal} of the first episode that begins after a shift."
        if by_episode
        else f"The mean {signal} in the first {scoring.zero_shot_window:,} steps after a shift.",
        "undiscounted_reward": "The sum of all of a run's rewards.",
        "cumulative_reward": f"The sum of a run's rewards, discounted by {scoring.gamma:g} a step.",
    }
    if metric.name.startswith("info."):
        return f"The mean of the environment's {metric.name}, over the steps that report it."
    return known.get(metric.name) or metric.description or "A metric that this study added."


def of_measure(name: str) -> str:
    """The definition of a column of `updates.jsonl`."""
    if name in _MEASURES:
        return _MEASURES[name]
    for suffix, text in _SUFFIXES.items():
        if name.endswith(suffix):
            return text.format(name.removesuffix(suffix))
    return "A measure that the algorithm or one of its methods reports at each update."


def of_grants(grants: str) -> str:
    """The definition of the Grants column, for the grants that are listed in `grants`."""
    meanings = [f" {name}: it {GRANTS[name]}." for name in GRANTS if name in grants.split(", ")]
    return "Privileged information, which a deployed learner would not have." + "".join(meanings)
