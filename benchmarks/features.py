"""Every feature's speed, small and large, through the Python API and through the command.

    python benchmarks/features.py [NAME...]

A case runs once to fill the compilation cache, and then at each size. `steady` is the extra steps
of the large run over its extra time. Two more follow the table: `life` compares the first and last
million of ten million steps, and `saves` times default checkpointing.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from sealegs.training.process import prepare_process


class Screen(gymnasium.Env):
    """Costs next to nothing to step, and shows a Dict or an image."""

    action_space = spaces.Discrete(4)

    def __init__(self, side: int | None = None) -> None:
        parts = {"a": spaces.Box(-1, 1, (6,)), "b": spaces.Discrete(5), "c": spaces.MultiBinary(3)}
        image = side and spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.observation_space = image if side else spaces.Dict(parts)
        self.observation_space.seed(0)
        self._shown = self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        return self._shown, {}

    def step(self, action):
        return self._shown, float(action), False, False, {}


def scheduled(mode: str, **axes) -> dict:
    regimes = [{"regime_id": "a", "duration_steps": 2048}]
    regimes = [*regimes, {"regime_id": "b", "duration_steps": 2048, **axes}] * 100
    regimes = [x | {"regime_id": f"r{n}"} for n, x in enumerate(regimes)]
    schedule = {"regimes": regimes, "shift_mode": mode, "drift_window": 2048}
    return {"regime": {"provider": "scheduled", "params": {"schedule": schedule}}}


GYMNAX = {"env": {"id": "gymnax/CartPole-v1"}}
CAREFUL = {"name": "careful", "components": [{"type": "env_reward"}, {"type": "termination"}]}
COPIES = {"rollout": {"num_envs": 64, "window_steps": 2048}}
CASES = {
    "ppo": {},
    "ppo, compiled": GYMNAX,
    "random": {"algorithm": {"name": "random"}},
    "hill climbing": {"algorithm": {"name": "discrete_hill_climbing"}},
    "dqn": {"algorithm": {"name": "dqn"}},
    "ppo_lcm": {"algorithm": {"name": "ppo_lcm"}},
    "continuous actions": {"env": {"id": "Pendulum-v1"}},
    "abrupt shifts": scheduled("abrupt", length=1.0),
    "linear_drift, always drifting": scheduled("linear_drift", length=1.0),
    "linear_drift, compiled": GYMNAX | scheduled("linear_drift", length=1.0),
    "permuted actions": scheduled("abrupt", action_permutation=[1, 0]),
    "observation noise": scheduled("abrupt", observation_noise=0.1),
    "reward specification": {"reward": {"spec": CAREFUL}},
    "Dict observations": {"env": {"id": "features:Screen"}},
    "64x64 images": {"env": {"id": "features:Screen", "kwargs": {"side": 64}}, "large": 4096},
    "64 copies": COPIES,
    "64 copies, compiled": COPIES | GYMNAX,
    "evaluation every 16,384": {"evaluation": {"every_steps": 16_384}},
    "compressed trace": GYMNAX | {"trace": {"compress": True}},
    "window-level trace": GYMNAX | {"trace": {"level": "windows"}},
}
SMALL, LARGE = 2048, 65_536


def document(case: dict, steps: int, directory: str) -> dict:
    sections = {key: x for key, x in case.items() if key != "large"}
    return {"env": {"id": "CartPole-v1"}, "algorithm": {"name": "ppo"}, **sections} | {
        "rollout": {"total_steps": steps, "auto_reset": True, **case.get("rollout", {})},
        "run": {"seed": 0, "output_dir": directory},
    }


def seconds_of(action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def through_api(case: dict, steps: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        return seconds_of(lambda: sealegs.run(document(case, steps, directory), programs=PROGRAMS))


def through_command(case: dict, steps: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        (file := Path(directory, "run.json")).write_text(
            json.dumps(document(case, steps, directory))
        )
        command = [sys.executable, "-m", "sealegs", "run", "--config", file, "--plugin", __file__]
        return seconds_of(lambda: subprocess.run(command, check=True, capture_output=True))


def life() -> None:
    marks = []

    class Marker(sealegs.Hook):
        def next_due(self, step: int) -> int:
            return step - step % 1_000_000 + 1_000_000

        def on_due(self, trainer: sealegs.Trainer) -> None:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            marks.append((time.perf_counter(), pages * resource.getpagesize() / 1e6))

    with tempfile.TemporaryDirectory() as directory:
        sealegs.run(document(GYMNAX, 10_000_000, directory), hooks=[Marker()])
        longer = document(GYMNAX, 10_000_064, directory)
        resumed = seconds_of(lambda: sealegs.run(longer))
    times, sizes = zip(*marks, strict=True)
    print(f"life: seconds for each million after the first {np.diff(times).round(2).tolist()}")
    print(f"      resident megabytes at each million {list(map(round, sizes))}")
    print(f"      resuming at 10M steps and taking one more window: {resumed:.2f} s")


def saves() -> None:
    for name in ("ppo", "ppo, compiled", "dqn"):
        with tempfile.TemporaryDirectory() as directory:
            costs = []

            class Saver(sealegs.Hook):
                def next_due(self, step: int) -> int:
                    return step - step % 32_768 + 32_768

                def on_due(self, trainer: sealegs.Trainer, costs: list = costs) -> None:
                    costs.append(seconds_of(trainer.save_trainer))

            result = sealegs.run(document(CASES[name], 131_072, directory), hooks=[Saver()])
        share = max(costs) / result.config.checkpoint.every_seconds
        print(f"saves, {name}: at most {max(costs) * 1e3:.0f} ms, or {share:.2%} of the interval")


if __name__ == "__main__":
    prepare_process(device="cpu")
    import sealegs
    from sealegs.training.programs import ProgramCache

    PROGRAMS = ProgramCache()
    print(f"{'':32}{'API, small':>12}{'API, large':>12}{'steady':>12}{'command, small':>16}")
    for name in sys.argv[1:] or [*CASES, "life", "saves"]:
        if name not in CASES:
            {"life": life, "saves": saves}[name]()
            continue
        case, large = CASES[name], CASES[name].get("large", LARGE)
        times = [through_api(case, steps) for steps in (SMALL, large, SMALL, large)][2:]
        rate = (large - SMALL) / (times[1] - times[0])
        through_command(case, SMALL)
        command = through_command(case, SMALL)
        print(
            f"{name:32}{times[0]:10.2f} s{times[1]:10.2f} s{rate:10,.0f}/s{command:14.2f} s",
            flush=True,
        )
