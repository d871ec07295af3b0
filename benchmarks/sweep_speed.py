"""Time whole `sealegs run --matrix` commands, with their tables and reports.

    python benchmarks/sweep_speed.py [--repeats 3] [CASE ...]

workers: 16 cells on one worker and on two, whose traces must be identical.
seeds:   8 seeds of 500,000 steps, and the share of the time that is not training.
tiny:    100 and 1,000 cells of 256 steps: planning, running, status, and running again.
dask:    1,000 cells of 256 steps on two local workers, and on two Dask workers on 127.0.0.1.

Each sweep is first run briefly, so that its programs are in the compilation cache.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xxhash

PARAMS = {"seed": "${seed}", "buffer_steps": None, "epochs": 4, "minibatch_size": 64}
PPO = {"name": "ppo", "params": PARAMS}


def write_sweep(root: Path, env: str, steps: int, seeds: int, **fields: object) -> None:
    regimes = [
        {"regime_id": "earth", "duration_steps": steps // 2},
        {"regime_id": "jupiter", "gravity": 24.8},
    ]
    base = {
        "env": {"id": env},
        "algorithm": PPO,
        "rollout": {"total_steps": steps, "auto_reset": True},
        "regime": {"provider": "scheduled", "params": {"schedule": {"regimes": regimes}}},
    }
    sweep = {"base": base, "seeds": list(range(seeds)), "output_dir": "out", **fields}
    (root / "sweep.json").write_text(json.dumps(sweep))


def seconds(root: Path, *arguments: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "sealegs", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def run(root: Path, *arguments: str, fresh: bool = True) -> float:
    if fresh:
        shutil.rmtree(root / "out", ignore_errors=True)
    return seconds(root, "run", "--matrix", "sweep.json", *arguments)


def warm_up(root: Path) -> None:
    run(root, "--seed", "0", "--no-report")


def traces(root: Path) -> tuple[str, ...]:
    files = sorted(root.glob("out/*/traces.jsonl"))
    return tuple(xxhash.xxh3_128_hexdigest(file.read_bytes()) for file in files)


def compare_workers(root: Path, repeats: int) -> None:
    families = {"short": {}, "long": {"rollout": {"window_steps": 256}}}
    write_sweep(root, "CartPole-v1", 100_000, 8, families=families)
    warm_up(root)
    times: dict[int, list[float]] = {1: [], 2: []}
    written = set()
    for _ in range(repeats):
        for workers, own in times.items():
            own.append(run(root, "--workers", str(workers)))
            written.add(traces(root))
    if len(written) > 1 or len(set(*written)) != 16:
        sys.exit("the traces differ between the commands, or some are missing")
    one, two = map(statistics.median, times.values())
    print(f"16 cells: {one:.1f} s on one worker, {two:.1f} s on two: {two / one:.2f}, same traces")


def time_seeds(root: Path, repeats: int) -> None:
    write_sweep(root, "gymnax/CartPole-v1", 500_000, 8)
    warm_up(root)
    for flags in ((), ("--no-report",)):
        wholes, cells = [], []
        for _ in range(repeats):
            wholes.append(run(root, "--workers", "2", *flags))
            summaries = root.glob("out/*/summary.json")
            cells += [json.loads(file.read_text())["seconds"] for file in summaries]
        whole, cell = statistics.median(wholes), statistics.median(cells)
        print(
            f"8 seeds {''.join(flags)}: {whole:.1f} s, {whole / (4 * cell):.2f} times the "
            f"{4 * cell:.1f} s in which two workers train four median cells each"
        )


def time_tiny(root: Path, repeats: int) -> None:
    medians = []
    for cells in (100, 1000):
        families = {"ppo": {}, "random": {"algorithm": {"name": "random", "params": {}}}}
        write_sweep(root, "CartPole-v1", 256, cells // 2, families=families)
        warm_up(root)
        rounds = [
            (
                run(root, "--dry-run"),
                run(root, "--workers", "2"),
                seconds(root, "status", "out"),
                run(root, "--workers", "2", fresh=False),
            )
            for _ in range(repeats)
        ]
        medians.append([statistics.median(times) for times in zip(*rounds, strict=True)])
    for name, few, many in zip(("dry run", "run", "status", "run again"), *medians, strict=True):
        print(f"{name}: {few:.1f} s for 100 cells, {many:.1f} s for 1,000: {many / few:.1f}x")


def compare_dask(root: Path, repeats: int) -> None:
    from distributed import LocalCluster

    write_sweep(root, "CartPole-v1", 256, 1000)
    warm_up(root)
    here = {"host": "127.0.0.1", "protocol": "tcp://", "processes": True}
    pages = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    local, dask, written = [], [], set()
    for _ in range(repeats):
        local.append(run(root, "--no-report", "--workers", "2"))
        written.add(traces(root))
        with LocalCluster(n_workers=2, threads_per_worker=1, **here, **pages) as cluster:
            flags = ("--executor", "dask", "--scheduler", cluster.scheduler_address)
            dask.append(run(root, "--no-report", *flags))
        written.add(traces(root))
    if len(written) > 1 or len(set(*written)) != 1000:
        sys.exit("the traces differ between the executors, or some are missing")
    one, other = map(statistics.median, (local, dask))
    print(
        f"1,000 cells: {one:.1f} s locally, {other:.1f} s on Dask: {other / one:.2f}x, same traces"
    )


CASES = {"workers": compare_workers, "seeds": time_seeds, "tiny": time_tiny, "dask": compare_dask}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"choose from {', '.join(CASES)}, not {', '.join(unknown)}")
    for case in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as directory:
            CASES[case](Path(directory), arguments.repeats)


if __name__ == "__main__":
    main()
