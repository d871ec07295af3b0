"""DI-engine's own configurations, run by Sealegs.

    python benchmarks/di_engine.py solve    its CartPole example, on ten seeds
    python benchmarks/di_engine.py dizoo    eight of the files that it installs, unchanged
    python benchmarks/di_engine.py count    how many of its DQN, PPO and SAC files train
    python benchmarks/di_engine.py speed    that example's steps a second on one core, on both

The last three need DI-engine, which is installed in .peers/ding unless --peer-python names an
interpreter that has it. It needs Python 3.11. `dizoo` and `count` only read its files, which
--dizoo can name instead, and need the `dev` extra here.

`count` runs each file as a script, with `sealegs.entry` in place of `ding.entry` and `ding.utils`.
The runs are very short, so it cuts down rounds, minibatches, warm-ups, buffers and evaluations.
"""

import argparse
import contextlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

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
FAMILIES = [
    "atari",
    "box2d",
    "classic_control",
    "cliffwalking",
    "frozen_lake",
    "minigrid",
    "mujoco",
    "taxi",
]
"""The folders whose environments come from Gymnasium, ale-py or MiniGrid."""
WITH_AN_EXPERT = r"gail|trex|drex|gcl|sqil|data_generation"
"""Imitation, inverse RL and their data: each needs a policy that was trained beforehand."""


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


def dizoo_folder(options: argparse.Namespace) -> Path:
    if options.dizoo:
        return options.dizoo.absolute()
    find = "import importlib.util; print(importlib.util.find_spec('dizoo').origin)"
    return Path(subprocess.check_output([peer_python(options), "-c", find], text=True)).parent


def dizoo(options: argparse.Namespace) -> bool:
    for name in options.only or DIZOO:
        file = dizoo_folder(options) / DIZOO[name] / "config" / f"{name}_config.py"
        train(name, file, 0, options.steps or 500_000)
    return True


def shortened(pipeline, results: list):
    """`pipeline`, for three small rounds. The configuration must be accepted as it is, first."""
    from sealegs.config.python.defaults import merge
    from sealegs.entry.job import Job

    def run(pair, *arguments, **options):
        envs = min(Job.compile(pair).experiment.rollout.num_envs, 2)
        policy = {"collect": {"n_sample": 4}, "learn": {"batch_size": 4}}
        if pair[1]["policy"]["type"] != "ppo":
            policy |= {
                "random_collect_size": 4,
                "other": {"replay_buffer": {"replay_buffer_size": 64}},
            }
        small = {
            "env": {"collector_env_num": envs, "evaluator_env_num": 1, "n_evaluator_episode": 1},
            "policy": policy,
            "evaluation": {"max_episode_steps": 4},
        }
        options |= {"max_env_step": 12, "report": lambda _: None}
        result = pipeline((merge(pair[0], small), pair[1]), *arguments, **options).result
        results.append(len(result.updates))

    return run


def outcome(file: Path) -> str:
    """Run a file with its imports changed. One that calls no pipeline gets `serial_pipeline`."""
    import sealegs.entry

    text, updates = (
        re.sub(r"from ding\.(entry|utils) ", "from sealegs.entry ", file.read_text()),
        [],
    )
    pipelines = {
        name: shortened(getattr(sealegs.entry, name), updates)
        for name in sealegs.entry.__all__
        if name.startswith("serial_pipeline")
    }
    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.chdir(directory),
        mock.patch.multiple(sealegs.entry, **pipelines),
        mock.patch.object(sys, "argv", [str(file)]),
    ):
        try:
            exec(text, names := {"__name__": "__main__", "__file__": str(file)})
            if not updates:
                pipelines["serial_pipeline"]((names["main_config"], names["create_config"]))
        except (ValueError, ImportError) as error:
            return f"refused: {' '.join(str(error).split())}"
    return "trains" if updates[0] else "refused: it took no gradient step"


def count(options: argparse.Namespace) -> bool:
    root, tallies = dizoo_folder(options), {"plain": [], "with an expert": []}
    sys.path.append(str(root.parent))  # some files import others
    for file in sorted(x for family in FAMILIES for x in (root / family).rglob("config/**/*.py")):
        is_ours = re.search(r"policy=dict\(\s*type='(dqn|ppo|sac)'", file.read_text())
        if is_ours and (not options.only or any(x in file.name for x in options.only)):
            group = "with an expert" if re.search(WITH_AN_EXPERT, file.name) else "plain"
            tallies[group].append((said := outcome(file)) == "trains")
            print(f"{file.name:45} {said}", flush=True)
    for group, trained in tallies.items():
        print(f"{group}: {sum(trained)} of {len(trained)} train")
    return sum(tallies["plain"]) >= 0.9 * len(tallies["plain"])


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
    parts = {"solve": solve, "dizoo": dizoo, "count": count, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--peer-python", type=Path, help="an interpreter that has DI-engine")
    parser.add_argument("--steps", type=int, help="the limit for each run")
    parser.add_argument("--only", nargs="+", help="which of dizoo's files")
    parser.add_argument("--dizoo", type=Path, help="DI-engine's installed dizoo folder")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.part != "speed":
        prepare_process(device="cpu")
    sys.exit(not parts[options.part](options))


if __name__ == "__main__":
    main()
