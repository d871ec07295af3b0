"""What a long schedule costs, beside the same run under two regimes.

    python benchmarks/long_schedules.py [--regimes 10000] [--repeats 3]

Times are processor seconds, once programs are compiled, for whole runs that write to disk and
save ten checkpoints.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import sealegs
from sealegs.training.process import prepare_process
from sealegs.training.programs import ProgramCache
from sealegs.training.setup.resolve import compile_experiment

STEPS = 200_000


def experiment(env, schedule, folder):
    return {
        "env": {"id": env},
        "algorithm": {"name": "ppo"},
        "rollout": {"total_steps": STEPS, "window_steps": 250, "auto_reset": True},
        "regime": {"provider": "scheduled", "params": {"schedule": schedule}},
        "checkpoint": {"every_steps": STEPS // 10},
        "run": {"seed": 0, "output_dir": str(folder)},
    }


def generated(regimes, shift_mode="abrupt"):
    every = STEPS // regimes
    recipe = {"every_steps": every, "axes": {"gravity": {"uniform": [5, 15]}}}
    return {"generate": recipe, "shift_mode": shift_mode, "drift_window": every}


def written(regimes, folder):
    """The same number of regimes, as a YAML file and as a CSV file."""
    rows = [(f"day{n}", STEPS // regimes, 5 + n / regimes) for n in range(regimes)]
    entries = (f"  - {{regime_id: {a}, duration_steps: {b}, gravity: {c}}}\n" for a, b, c in rows)
    (folder / "typed.yaml").write_text("regimes:\n" + "".join(entries))
    lines = (",".join(map(str, row)) + "\n" for row in rows)
    (folder / "past.csv").write_text("regime_id,duration_steps,gravity\n" + "".join(lines))
    return {"YAML": str(folder / "typed.yaml"), "CSV": {"csv": str(folder / "past.csv")}}


def median_seconds(repeats, function, *arguments, **options):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments, **options)
        seconds.append(time.process_time() - start)
    return statistics.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regimes", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    prepare_process(device="cpu")
    regimes, repeats = options.regimes, options.repeats
    with tempfile.TemporaryDirectory() as name:
        folder, programs = Path(name), ProgramCache()
        for form, schedule in {"generated": generated(regimes), **written(regimes, folder)}.items():
            document = experiment("CartPole-v1", schedule, folder)
            print(f"load, {form}: {median_seconds(repeats, compile_experiment, document):.2f} s")
        for env in ("gymnax/CartPole-v1", "CartPole-v1"):
            base = None
            for count, mode in [(2, "abrupt"), (regimes, "abrupt"), (regimes, "linear_drift")]:
                document = experiment(env, generated(count, mode), folder)
                run = {"overwrite": True, "programs": programs}
                if mode == "abrupt":  # a drift shares its programs
                    sealegs.run(document, **run)
                seconds = median_seconds(repeats, sealegs.run, document, **run)
                base = base or seconds
                print(f"{env}, {count:,} regimes, {mode}: {seconds:.2f} s, {seconds / base:.2f}x")


if __name__ == "__main__":
    main()
