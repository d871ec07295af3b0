"""What a call of an exported policy costs, for the default network on CartPole-v1.

python benchmarks/bundle.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

import sealegs
from sealegs.export.loading import load_bundle
from sealegs.export.writing import export_bundle

CALLS = 2000
OBSERVATION = np.float32([0.01, -0.2, 0.03, 0.4])
MASK = np.ones((1, 2), bool)


def microseconds(call):
    return statistics.median(timeit.repeat(call, number=CALLS, repeat=15)) / CALLS * 1e6


def exported(algorithm, folder):
    document = {
        "env": {"id": "CartPole-v1"},
        "algorithm": {"name": algorithm},
        "rollout": {"auto_reset": True},
        "run": {"name": algorithm, "seed": 0, "output_dir": folder},
    }
    run = sealegs.run(document).paths.directory
    return export_bundle(run, run / "bundle", onnx=True)


def seconds_to_first_action(bundle):
    program = "import sys, sealegs; sealegs.load_bundle(sys.argv[1]).act([0, 0, 0, 0])"
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", program, bundle], check=True)
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        bundle = exported("ppo", Path(folder))
        policy, remembering = load_bundle(bundle), load_bundle(exported("ppo_lcm", Path(folder)))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(bundle / "policy.onnx", options)
        given = {"observation": OBSERVATION[None], "mask": MASK}
        calls = {
            "act": lambda: policy.act(OBSERVATION),
            "act, with a mask": lambda: policy.act(OBSERVATION, mask=MASK),
            "act, with a context model": lambda: remembering.act(OBSERVATION, reward=1.0),
            "onnxruntime": lambda: session.run(["action"], given),
        }
        timings = {name: microseconds(call) for name, call in calls.items()}
        for name, cost in timings.items():
            print(f"{name:26} {cost:5.1f} us  {cost / timings['act']:4.1f}x")
        start = statistics.median(seconds_to_first_action(bundle) for _ in range(5))
        print(f"From starting Python to the first action: {start:.2f} s")


if __name__ == "__main__":
    main()
