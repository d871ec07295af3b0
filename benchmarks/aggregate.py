"""Time `sealegs aggregate` and `sealegs report` on a large sweep, and on a tenth of it.

    python benchmarks/aggregate.py [--runs 100] [--steps 200000] [--directory DIR] [CASE ...]

The traces are synthetic rows in the format of a CartPole run, 3.4 GB of them by default.
With --directory they are kept, and written only if they are absent.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

FAMILIES, SEGMENTS = 5, 10
CASES = ("whole", "paper", "reward", "fewer-runs", "shorter-runs", "report", "shorter-report")


def write_run(root: Path, index: int, steps: int) -> None:
    family, seed = f"family{index % FAMILIES}", index // FAMILIES
    name, step = f"{family}-seed{seed}", np.arange(steps)
    random, segment_steps = np.random.default_rng(index), steps // SEGMENTS
    skill = 1 - np.exp(-(step % segment_steps) / segment_steps * (4 + 2 * (index % FAMILIES)))
    ended = random.random(steps) < 1 / (20 + 200 * skill)
    trace = pl.DataFrame(
        {
            "step": step,
            "run_id": name,
            "regime_id": pl.Series(["calm", "storm", "heavy"]).gather(step // segment_steps % 3),
            "regime_origin": None,
            "reward": skill + random.normal(0, 0.3, steps),
            "action": random.integers(0, 2, steps),
            "terminated": ended,
            "truncated": False,
            "episode": np.cumsum(ended) - ended,
        }
    )
    header = {"name": name, "seed": seed, "algorithm_id": family, "format_version": 1}
    (root / name).mkdir(parents=True)
    with (root / name / "traces.jsonl").open("wb") as file:
        file.write(json.dumps(trace.row(0, named=True) | {"run": header}).encode() + b"\n")
        file.write(trace[1:].write_ndjson().encode())


def sweep(root: Path, runs: int, steps: int) -> Path:
    folder = root / f"{runs}x{steps}"
    if not folder.exists():
        for index in range(runs):
            write_run(folder, index, steps)
    return folder


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one command, start-up included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "sealegs", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--directory", type=Path)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        root, page = options.directory or Path(scratch), Path(scratch) / "report.html"
        whole = sweep(root, options.runs, options.steps)
        fewer = sweep(root, options.runs // 10, options.steps)
        shorter = sweep(root, options.runs, options.steps // 10)
        commands = {
            "whole": ("aggregate", whole),
            "paper": ("aggregate", whole, "--protocol=paper", "--upper-bound=1"),
            "reward": ("aggregate", whole, "--signal=reward"),
            "fewer-runs": ("aggregate", fewer),
            "shorter-runs": ("aggregate", shorter),
            "report": ("report", whole, "--output", page),
            "shorter-report": ("report", shorter, "--output", page),
        }
        for case in options.cases or CASES:
            seconds, megabytes = measure(*commands[case])
            size = f"  page {page.stat().st_size / 1e6:.2f} MB" if page in commands[case] else ""
            print(f"{case:15}{commands[case][1].name:12}{seconds:6.1f} s{megabytes:6.0f} MB{size}")


if __name__ == "__main__":
    main()
