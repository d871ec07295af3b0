"""DI-engine's CartPole example, trained by `ding` or by `sealegs`. See ../di_engine.py."""

import importlib
import json
import sys
import time

from easydict import EasyDict

UNTIMED_STEPS, ROUND_STEPS = 800, 8


def configuration() -> tuple[EasyDict, EasyDict]:
    """The example's settings, with a `stop_value` out of reach so that both sides do equal work."""
    copies = {"collector_env_num": 8, "evaluator_env_num": 5, "n_evaluator_episode": 5}
    policy = {
        "model": {"obs_shape": 4, "action_shape": 2},
        "nstep": 1,
        "discount_factor": 0.97,
        "learn": {"update_per_collect": 5, "batch_size": 64, "learning_rate": 0.001},
        "collect": {"n_sample": ROUND_STEPS},
    }
    module = "dizoo.classic_control.cartpole.envs.cartpole_env"
    types = {
        "env": {"type": "cartpole", "import_names": [module]},
        "env_manager": {"type": "base"},
        "policy": {"type": "dqn"},
    }
    main = {"exp_name": "out", "env": copies | {"stop_value": 1000}, "policy": policy}
    return EasyDict(main), EasyDict(types)


def watch_ding(started: list[float]) -> dict:
    import torch
    from ding.worker import SampleSerialCollector

    torch.set_num_threads(1)
    collect = SampleSerialCollector.collect

    def timed(collector, *arguments, **options):
        if collector.envstep >= UNTIMED_STEPS and not started:
            started.append(time.perf_counter())
        return collect(collector, *arguments, **options)

    SampleSerialCollector.collect = timed
    return {}


def watch_sealegs(started: list[float]) -> dict:
    import sealegs

    class Stopwatch(sealegs.Hook):
        def next_due(self, step: int) -> int | None:
            return UNTIMED_STEPS if step < UNTIMED_STEPS else None

        def on_due(self, trainer: sealegs.Trainer) -> None:
            started.append(time.perf_counter())

    return {"hooks": [Stopwatch()]}


def main(package: str, steps: int, seed: int, as_command: bool) -> dict:
    if as_command:
        from sealegs.training.process import prepare_process

        prepare_process(device="cpu")
    started: list[float] = []
    options = {"ding": watch_ding, "sealegs": watch_sealegs}[package](started)
    entry = importlib.import_module(f"{package}.entry")
    entry.serial_pipeline(configuration(), seed=seed, max_env_step=steps, **options)
    return {"rate": (steps - UNTIMED_STEPS) / (time.perf_counter() - started[0])}


if __name__ == "__main__":
    package, steps, seed, *flags = sys.argv[1:]
    print(json.dumps(main(package, int(steps), int(seed), "--as-command" in flags)))
