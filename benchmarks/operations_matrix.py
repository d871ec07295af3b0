"""Are the operations worlds worth learning? Specialists against rules, and against each other.

    python benchmarks/operations_matrix.py [--worlds Inbound Outbound] [--seeds 3] [--steps 1536000]

PPO is trained in each regime of the six-regime sequence, frozen, and scored in all of them under
the `paper` reward. Every score in a column meets the same demand, which neither PPO's training nor
the tuning of the rules has seen. The exit status is 1 unless, in every regime, the specialists'
mean is at least the best rule's and idling is not best, and three pairs of regimes conflict.
"""

# ruff: noqa: E402
from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import argparse
import sys
from pathlib import Path
from typing import get_args

import numpy as np

import sealegs
from sealegs.algorithms.heuristic.rules import rule_params
from sealegs.algorithms.heuristic.settings import HeuristicSettings, Rule
from sealegs.config import ScheduleConfig
from sealegs.config.schemas.experiment import EvaluationConfig
from sealegs.envs.operations.conditions import GUARDS, SIZES
from sealegs.training.evaluation.evaluator import Evaluator
from sealegs.training.programs import ProgramCache

SCHEDULE = Path(__file__).parent.parent / "examples" / "schedules" / "six_regimes.yaml"
REGIMES = {
    entry.regime_id: entry.to_dict()
    for entry in ScheduleConfig.from_yaml_file(SCHEDULE).regimes
    if entry.alias_of is None
}
PPO = {
    "buffer_steps": None,
    "epochs": 4,
    "learning_rate": 2e-3,
    "anneal_learning_rate": True,
    "gamma": 0.98,
    "gae_lambda": 0.8,
    "entropy_weight": 0.03,
    "minibatch_size": 256,
}
SCORING = EvaluationConfig(steps=50_000, warmup_steps=200, seed=1000)
TUNING = EvaluationConfig(steps=10_000, warmup_steps=200, seed=2000)
RULES = [rule for rule in get_args(Rule) if rule != "idle"]
SHARED_CHOICES = {
    "guard": ["rotate", "none", *GUARDS],
    "repair_above": [0, 0.25, 0.5, 1, 2, 3],
    "rule": RULES,
}
CHOICES = {
    "Inbound": {"expedite_above": [1, 2, 3, 4, 6, 10], "avoid_changeovers": [False, True]},
    "Outbound": {"pick_for": SIZES, "guard_below": [0, 0.4, 0.6, 0.7, 0.8]},
}
TUNED = "rule tuned for the regime"
CONFLICT = 0.25


def trainer_for(world, algorithm, home="baseline", steps=1024, seed=0, programs=None):
    """A run that stays in `home`. The other regimes lie past its end, to be scored in."""
    others = [entry | {"duration_steps": 1024} for name, entry in REGIMES.items() if name != home]
    regimes = [REGIMES[home] | {"duration_steps": steps}, *others]
    experiment = {
        "env": {"id": f"sealegs/{world}-v0"},
        "reward": {"spec": "paper"},
        "regime": {"provider": "scheduled", "params": {"schedule": {"regimes": regimes}}},
        "algorithm": algorithm,
        "rollout": {"window_steps": 1024, "total_steps": steps, "num_envs": 16},
        "trace": {"level": "windows"},
        "run": {"seed": seed},
    }
    return sealegs.Trainer(experiment, programs=programs)


class Scorer:
    def __init__(self, trainer, settings=SCORING):
        self._evaluator = Evaluator(trainer.setup, trainer.algorithm.policy, settings)
        self._regimes = {regime.regime_id: regime for regime in trainer.setup.regimes}

    def at(self, params, regime):
        return self._evaluator.score(params, self._regimes[regime]).score

    def everywhere(self, params):
        return np.array([self.at(params, regime) for regime in REGIMES])


def rule(**settings):
    return rule_params(HeuristicSettings(**settings))


def tuned_for(world, regime, scorer):
    """Three rounds of trying every value of each setting in turn."""
    choices, defaults = SHARED_CHOICES | CHOICES[world], HeuristicSettings().to_dict()
    best, scores = {name: defaults[name] for name in choices}, {}

    def score(settings):
        if (key := tuple(settings.values())) not in scores:
            scores[key] = scorer.at(rule(**settings), regime)
        return scores[key]

    for name, values in [*choices.items()] * 3:
        best = max((best | {name: value} for value in values), key=score)
    return best


def references(world):
    trainer = trainer_for(world, {"name": "random"})
    rows = {"random": Scorer(trainer).everywhere({})}
    trainer = trainer_for(world, {"name": "heuristic"})
    scorer, tuner = Scorer(trainer), Scorer(trainer, TUNING)
    rows |= {f"`{name}`": scorer.everywhere(rule(rule=name)) for name in ["idle", *RULES]}
    tuned = {regime: tuned_for(world, regime, tuner) for regime in REGIMES}
    rows[TUNED] = np.array([scorer.at(rule(**x), regime) for regime, x in tuned.items()])
    for (regime, settings), score in zip(tuned.items(), rows[TUNED], strict=True):
        print(f"{world}, rule for {regime}: {score:.4f} with {settings}", file=sys.stderr)
    return rows


def specialists(world, seeds, steps):
    """`[seed, trained in, scored in]`."""
    programs, scorer, scores = ProgramCache(), None, []
    for seed in range(seeds):
        for index, home in enumerate(REGIMES):
            algorithm = {"name": "ppo", "params": PPO | {"seed": seed}}
            with trainer_for(world, algorithm, home, steps, seed, programs) as trainer:
                trainer.train()
                scorer = scorer or Scorer(trainer)
                scores.append(scorer.everywhere(trainer.agent.state.params))
            print(f"{world}, PPO {seed} for {home}: {scores[-1][index]:.4f}", file=sys.stderr)
    return np.reshape(scores, (seeds, len(REGIMES), len(REGIMES)))


def print_table(corner, rows, form):
    print(f"\n| {corner} | {' | '.join(REGIMES)} |\n|---|{'---:|' * len(REGIMES)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(format(value, form) for value in row)} |")


def report(world, rows, scores):
    """Print the tables, and say whether the world is worth learning."""
    at_home = np.diagonal(scores, axis1=1, axis2=2)
    matrix, own = scores.mean(0), at_home.mean(0)
    print_table(
        world, rows | {f"PPO for {x}": y for x, y in zip(REGIMES, matrix, strict=True)}, ".3f"
    )
    lost = (own - matrix) / (own - rows["random"])
    print_table("Share of the gap lost", dict(zip(REGIMES, lost, strict=True)), ".0%")
    margin = at_home - np.max(list(rows.values()), axis=0)
    print_table("Lead over the best rule", {"mean": margin.mean(0), "least": margin.min(0)}, "+.4f")
    in_every_seed = ((own - scores) / (own - rows["random"]) >= CONFLICT).all(0).sum()
    print(f"\nConflicting pairs: {(lost >= CONFLICT).sum()}, and {in_every_seed} in every seed\n")
    idling_loses = (rows["`idle`"] < own).all()
    return idling_loses and margin.mean(0).min() >= 0 and (lost >= CONFLICT).sum() >= 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", choices=CHOICES, default=list(CHOICES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=1_536_000)
    arguments = parser.parse_args()
    verdicts = [
        report(world, references(world), specialists(world, arguments.seeds, arguments.steps))
        for world in arguments.worlds
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
