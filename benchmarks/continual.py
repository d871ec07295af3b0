"""Do the continual learners do what they are for? Three studies in compiled worlds.

    python benchmarks/continual.py [STUDY...] [--seeds 10] [--arms NAME...]

Every arm meets the same seeds. Intervals are the 95% intervals of `aggregate`.
"""

import argparse
import itertools

import numpy as np

from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import sealegs  # noqa: E402
from sealegs.analysis.comparing.statistics import estimate  # noqa: E402
from sealegs.training.programs import ProgramCache  # noqa: E402

PROGRAMS = ProgramCache()
CARTPOLE, BEST_RETURN = "gymnax/CartPole-v1", 500
REVERSED = {"action_permutation": [1, 0]}
PPO = {"learning_rate": 1e-3, "diagnostics_every_steps": None}
PPO |= {"buffer_steps": None, "epochs": 4, "minibatch_size": 64, "entropy_weight": 0.01}

TUNING_SEEDS = (100, 101, 102)
GRID = {"learning_rate": (1e-3, 3e-3, 1e-2), "entropy_weight": (0.01, 0.05)}


def train(family, name, params, seed, regimes, segment_steps, segments, env=CARTPOLE, **sections):
    entries = [
        {"regime_id": f"r{number}", "duration_steps": segment_steps, **axes}
        for number, axes in enumerate(regimes)
    ]
    schedule = {"shift_mode": "cyclic", "regimes": entries}
    experiment = {
        "env": {"id": env},
        "algorithm": {"name": name, "params": PPO | params | {"seed": seed}},
        "rollout": {
            "window_steps": 256,
            "total_steps": segments * segment_steps,
            "auto_reset": True,
        },
        "regime": {"provider": "scheduled", "params": {"schedule": schedule}},
        "run": {"seed": seed, "name": f"{family}-{seed}", "algorithm_id": family},
    }
    return sealegs.run(experiment | sections, programs=PROGRAMS)


def summary(values, digits=0):
    found = estimate([np.asarray(values, float)])
    interval = "" if found.low is None else f" [{found.low:.{digits}f}, {found.high:.{digits}f}]"
    return f"{found.value:.{digits}f}{interval}"


def reversal(seeds, arms):
    """The controls reverse every 20,480 steps, ten segments in all. Tuning uses other seeds."""

    def regrets(name, params, seeds):
        runs = (train(name, name, params, x, [{}, REVERSED], 20_480, 10) for x in seeds)
        return np.array([BEST_RETURN - run.scores["lifetime_reward"].item() for run in runs])

    candidates = [dict(zip(GRID, x, strict=True)) for x in itertools.product(*GRID.values())]
    found = {}
    for name in ["ppo", "ppo_lcm"]:
        if not arms or name in ("ppo", *arms):
            tried = [regrets(name, params, TUNING_SEEDS).mean() for params in candidates]
            best = candidates[np.argmin(tried)]
            print(f"{name}: regrets over the grid {np.round(tried).tolist()}, so it takes {best}")
            own = found[name] = regrets(name, best, seeds)
            share = own.mean() / found["ppo"].mean()
            print(f"{name}: regret {summary(own)}, {share:.2f} of PPO's", flush=True)


def forgetting(seeds, arms):
    """Five stations in turn, for 20,480 steps each. The observation shows which is in use."""
    regimes = [{"station": number} for number in range(5)]
    world = {"env": "continual_worlds:Stations", "evaluation": {"episodes": 8, "num_envs": 8}}
    sources = []
    for family, name, methods in [
        ("ppo", "ppo", []),
        ("ppo_ewc", "ppo_ewc", []),
        ("replay", "ppo", ["replay"]),
    ]:
        for seed in seeds if not arms or family in ("ppo", *arms) else ():
            result = train(family, name, {"methods": methods}, seed, regimes, 20_480, 5, **world)
            sources += result.sources()
    for (family,), runs in sealegs.aggregate(sources).cycles.group_by(
        "family", maintain_order=True
    ):
        figures = (f"{x} {summary(runs[x], 2)}" for x in ("forgetting", "final_performance"))
        print(f"{family}: {', '.join(figures)}", flush=True)


def plasticity(seeds, arms):
    """A sorting task whose inputs are shuffled anew every 4,096 steps, 100 times."""
    found = {}

    def rewards(arm, seed):
        params = {"activation": "relu", "gamma": 0, "methods": [arm] * (arm != "ppo")}
        regimes = [{"observation_permutation": 1000 * seed + n} for n in range(101)]
        result = train(arm, "ppo", params, seed, regimes, 4096, 101, "continual_worlds:Sorter")
        return result.regimes["mean_reward"].to_numpy()

    for arm in ["ppo", "l2_init", "weight_decay", "shrink_perturb", "redo", "continual_backprop"]:
        if not arms or arm in ("ppo", *arms):
            curves = np.array([rewards(arm, seed) for seed in seeds])
            first, last = curves[:, :5].mean(1), found.setdefault(arm, curves[:, -20:].mean(1))
            figures = [summary(x, 3) for x in (first, last, last - found["ppo"])]
            print(arm, "first 5 {}, last 20 {}, lead {}".format(*figures), flush=True)


def main():
    studies = {study.__name__: study for study in (reversal, forgetting, plasticity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(studies))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--arms", nargs="+", help="Run only these, and PPO")
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        print(f"\n{name}: {studies[name].__doc__}")
        studies[name](range(arguments.seeds), arguments.arms)


if __name__ == "__main__":
    main()
