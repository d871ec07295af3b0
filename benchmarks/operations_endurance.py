"""Audit every step of one long life of each operations world, and then work it back to health.

    python benchmarks/operations_endurance.py [--steps 10000000]

Every 5,000 steps the policy and the axes are drawn afresh. The audit is the one that the tests use:
it raises if work, a ticket or money appears or vanishes, or if the state leaves its bounds.
"""

# ruff: noqa: E402
from sealegs.training.process import prepare_process

prepare_process(device="cpu")

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
from operations_audit import STRETCH_STEPS, WORLDS, Drive, arbitrary_axes


def endure(name, steps):
    drive, rng = Drive(name), np.random.default_rng(0)
    stretches, greatest, lost = -(-steps // STRETCH_STEPS), 0, 0
    for _ in range(stretches):
        columns = drive.run(drive.arbitrary_policy(rng), **arbitrary_axes(rng))
        greatest = max(greatest, columns["greatest_state"].max())
        lost += columns["work_lost"].sum()
    drive.run(drive.policy())
    healthy = np.flatnonzero(drive.run(drive.policy(rule_following=1.0))["checks_passed"] == 1)
    figures = (stretches * STRETCH_STEPS, greatest, lost, healthy[0] + 1)
    print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000_000)
    steps = parser.parse_args().steps
    print("| World | Steps audited | Largest number in the state | Work lost | Steps to recover |")
    print("|---|---:|---:|---:|---:|")
    for name in WORLDS:
        endure(name, steps)


if __name__ == "__main__":
    main()
