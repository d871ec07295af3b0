"""The detector's delay, misses and false alarms, while PPO learns in the shipped examples.

    python benchmarks/detector.py [EXAMPLE...] [--seeds 3]

A shift is missed if no alarm follows within 5,000 steps. Every other alarm is false, and the rate
is over the steps that are not within 5,000 of a shift. A delay includes the rest of its window.
"""

import argparse
from pathlib import Path

import numpy as np

from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import sealegs  # noqa: E402
from sealegs.training.programs import ProgramCache  # noqa: E402
from sealegs.training.setup.resolve import compile_experiment  # noqa: E402

EXAMPLES = Path(__file__).parent.parent / "examples"
PATIENCE_STEPS = 5000


def watched(example, seed, programs):
    changes = ["regime.provider=detector", f"algorithm.params.seed={seed}", "evaluation=null"]
    experiment = compile_experiment(EXAMPLES / f"{example}.yaml", changes, seed)
    return sealegs.run(experiment, programs=programs).trace


def changes_in(column):
    return (column != column.shift()).arg_true().to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=["cartpole", "outbound", "inbound"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print(
        "| Example | Shifts | Missed | Median delay | Longest | False alarms | Per 100,000 steps |"
    )
    for example in arguments.examples:
        programs, delays, shifts, false, stationary = ProgramCache(), [], 0, 0, 0
        for seed in range(arguments.seeds):
            trace = watched(example, seed, programs)
            true = changes_in(trace["regime_origin"].fill_null(trace["regime_id"]))
            alarms = changes_in(trace["detected_regime"])
            waits = np.append(alarms, np.inf)[np.searchsorted(alarms, true, "right")] - true
            delays += (caught := waits[waits <= PATIENCE_STEPS].tolist())
            shifts, false = shifts + len(true), false + len(alarms) - len(caught)
            stationary += len(trace) - PATIENCE_STEPS * len(true)
        figures = [shifts, shifts - len(delays), np.median(delays), max(delays), false]
        cells = " | ".join(f"{figure:,.0f}" for figure in figures)
        print(f"| {example} | {cells} | {1e5 * false / stationary:.2f} |", flush=True)


if __name__ == "__main__":
    main()
