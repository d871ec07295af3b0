"""What each method costs: the time of a step, over plain PPO's.

    python benchmarks/method_speed.py [--envs gymnax/CartPole-v1 CartPole-v1] [--arms NAME...]

PPO has its defaults: 64-step windows and 64-64 networks. The arms take turns in one process,
and compiling is left out. The regime changes every 10,000 steps, so that boundaries count too.
"""

import argparse
import statistics
import time

from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import sealegs  # noqa: E402
from sealegs.config.registry import METHODS  # noqa: E402

ARMS = {
    "ppo": ("ppo", {}),
    "no_diagnostics": ("ppo", {"diagnostics_every_steps": None}),
    **{name: ("ppo", {"methods": [name]}) for name in METHODS.entries()},
    "reset_on_detection": ("ppo", {"methods": [{"name": "reset", "trigger": "detector"}]}),
    "ppo_lcm": ("ppo_lcm", {}),
}
TURN_STEPS = 16_384


class Turns(sealegs.Hook):
    """Pauses the run after each turn's steps."""

    def next_due(self, step):
        return (step // TURN_STEPS + 1) * TURN_STEPS

    def on_start(self, trainer):
        self.started = time.process_time()

    def on_due(self, trainer):
        self.seconds = time.process_time() - self.started
        trainer.stop()


def trainer_for(env, name, params):
    regimes = [{"regime_id": "a"}, {"regime_id": "b", "length": 1.0}]
    schedule = {
        "shift_mode": "cyclic",
        "regimes": [x | {"duration_steps": 10_000} for x in regimes],
    }
    experiment = {
        "env": {"id": env},
        "algorithm": {"name": name, "params": params},
        "rollout": {"total_steps": 10**8, "auto_reset": True},
        "regime": {"provider": "scheduled", "params": {"schedule": schedule}},
        "run": {"seed": 0},
    }
    return sealegs.Trainer(experiment, hooks=[Turns()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", nargs="+", default=["gymnax/CartPole-v1", "CartPole-v1"])
    parser.add_argument("--arms", nargs="+", default=list(ARMS), choices=list(ARMS))
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    for env in arguments.envs:
        trainers = {arm: trainer_for(env, *ARMS[arm]) for arm in ["ppo", *arguments.arms]}
        seconds = {arm: [] for arm in trainers}
        for _ in range(1 + arguments.repeats):
            for arm, trainer in trainers.items():
                trainer.train()
                seconds[arm].append(trainer.hooks[-1].seconds)
        medians = {arm: statistics.median(times[1:]) for arm, times in seconds.items()}
        print(f"\n{env}: PPO takes {TURN_STEPS / medians['ppo']:,.0f} steps a second")
        for arm, median in medians.items():
            print(f"{arm:20} {median / medians['ppo']:.2f}x", flush=True)


if __name__ == "__main__":
    main()
