"""DI-engine's own configurations, run by Sealegs.

    python benchmarks/di_engine.py solve    its CartPole example, on ten seeds
    python benchmarks/di_engine.py dizoo    eight of the files that it installs, unchanged
    python benchmarks/di_engine.py speed    that example's steps a second on one core, on both

The last two need DI-engine, which is installed in .peers/ding unless --peer-python names an
interpreter that has it. It needs Python 3.11. `dizoo` also needs PyTorch and Box2D here.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import CONTENDERS, CORES, finish, start

from sealegs.training.process import prepare_process

EXAMPLE = Path(__file__).parent.parent.absolute() / "examples/python/cartpole_dqn_config.py"
PEER_INSTALLS = [
    """torch==2.13.0 numpy<2 gym==0.25.1 gymnasium flask<2.1 werkzeug<2.1 yapf==0.29.0
    DI-treetensor DI-toolkit trueskill tensorboardX wandb<=0.19.0 matplotlib easydict pyyaml
    enum-tools cloudpickle hickle tabulate click requests responses URLObject pynng sniffio redis
    mpire einops""",
    # Its own pin on setuptools cannot be resolved together with PyTorch's.
    "--no-deps DI-engine==0.5.3 setuptools<70",
]
DIZOO = {
    "cartpole_dqn": "classic_control/cartpole",
    "acrobot_dqn": "classic_control/acrobot",
    "pendulum_dqn": "classic_control/pendulum",
    "lunarlander_dqn": "box2d/lunarlander",
    "lunarlander_dqn_deque": "box2d/lunarlander",
    "cartpole_ppo": "classic_control/cartpole",
    "pendulum_ppo": "classic_control/pendulum",
    "lunarlander_ppo": "box2d/lunarlander",
}


def peer_python(options: argparse.Namespace) -> str:
    if options.peer_python:
        return str(options.peer_python.absolute())
    folder = Path(".peers/ding").absolute()
    if not (folder / ".ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for packages in PEER_INSTALLS:
            subprocess.run([folder / "bin/pip", "install", "-q", *packages.split()], check=True)
        (folder / ".ready").touch()
    return str(folder / "bin/python")


def train(name: str, file: Path, seed: int, steps: int, **options) -> bool:
    """Print how far one run got, and return whether it reached its `stop_value`."""
    from sealegs.entry import serial_pipeline

    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        policy = serial_pipeline(file, seed, max_env_step=steps, report=lambda _: None, **options)
        best, goal = policy.result.evaluations["score"].max(), policy.cfg.env.stop_value
    line = f"{name:22} best return {best:7.1f} of {goal:4}  in {policy.result.steps:9,} steps"
    print(line, flush=True)
    return best >= goal


def solve(options: argparse.Namespace) -> bool:
    from sealegs.training.programs import ProgramCache

    programs, steps = ProgramCache(), options.steps or 50_000
    solved = sum(train(f"seed {n}", EXAMPLE, n, steps, programs=programs) for n in range(10))
    print(f"{solved} of 10 seeds reached 195 within {steps:,} steps")
    return solved >= 9


def dizoo(options: argparse.Namespace) -> bool:
    find = "import importlib.util; print(importlib.util.find_spec('dizoo').origin)"
    found = subprocess.check_output([peer_python(options), "-c", find], text=True)
    for name in options.only or DIZOO:
        file = Path(found.strip()).parent / DIZOO[name] / "config" / f"{name}_config.py"
        train(name, file, 0, options.steps or 500_000)
    return True


def speed(options: argparse.Namespace) -> bool:
    script, steps = CONTENDERS.absolute() / "with_main_config.py", options.steps or 4000
    turns = {
        "DI-engine": (peer_python(options), "ding", []),
        "Sealegs, the command": (sys.executable, "sealegs", ["--as-command"]),
        "Sealegs, from Python": (sys.executable, "sealegs", []),
    }
    rates, seconds = ({who: [] for who in turns} for _ in range(2))
    for seed in range(options.repeats):
        for who, (python, package, flags) in turns.items():
            with tempfile.TemporaryDirectory() as directory:
                command, began = [python, script, package, steps, seed, *flags], time.perf_counter()
                printed = finish(start(command, CORES[:1], directory))
                seconds[who].append(time.perf_counter() - began)
            rates[who].append(json.loads(printed.splitlines()[-1])["rate"])
    for who in turns:
        rate, whole = statistics.median(rates[who]), statistics.median(seconds[who])
        ratio = rate / statistics.median(rates["DI-engine"])
        print(f"{who:22}{rate:7,.0f} steps/s {ratio:5.1f}x   the whole process {whole:5.1f} s")
    return True


def main() -> None:
    parts = {"solve": solve, "dizoo": dizoo, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--peer-python", type=Path, help="an interpreter that has DI-engine")
    parser.add_argument("--steps", type=int, help="the limit for each run")
    parser.add_argument("--only", nargs="+", choices=DIZOO, help="which of dizoo's files")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.part != "speed":
        prepare_process(device="cpu")
    sys.exit(not parts[options.part](options))


if __name__ == "__main__":
    main()
