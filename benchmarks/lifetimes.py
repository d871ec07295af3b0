"""What trace levels save, and what variants cost.

python benchmarks/lifetimes.py traces      # one Ant run in each form: bytes, and metrics
python benchmarks/lifetimes.py variants    # Breakout alone, and as one of three games
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import sealegs
from sealegs.training.process import prepare_process
from sealegs.training.programs import ProgramCache

METRICS = ("per_configuration_reward", "forgetting", "stability")
FORMS = [
    {"level": level, "compress": compress}
    for level in ("steps", "windows")
    for compress in (False, True)
]


def traces(steps=20_480):
    regimes = [
        {"regime_id": "grip", "duration_steps": 4000},
        {"regime_id": "ice", "duration_steps": 4000, "friction": 0.02},
    ]
    schedule = {"shift_mode": "cyclic", "regimes": regimes}
    first = None
    for form in FORMS:
        with tempfile.TemporaryDirectory() as folder:
            document = {
                "env": {"id": "Ant-v5"},
                "algorithm": {"name": "random"},
                "rollout": {"total_steps": steps, "window_steps": 2048, "auto_reset": True},
                "regime": {"provider": "scheduled", "params": {"schedule": schedule}},
                "run": {"seed": 0, "output_dir": folder},
                "trace": form,
            }
            sealegs.run(document)
            size = next(Path(folder).glob("run/traces.jsonl*")).stat().st_size
            studies = (sealegs.aggregate(folder, signal=x) for x in ("reward", "return"))
            values = [study.scores[name].item() for study in studies for name in METRICS]
        first = first or (size, values)
        gap = max(abs(a - b) for a, b in zip(values, first[1], strict=True))
        print(f"{form}: {size:,} bytes, {size / first[0]:.2%}; metrics differ by {gap:.1e}")


def variants(steps=409_600, repeats=3):
    games = {name: f"gymnax/{name}-MinAtar" for name in ("Breakout", "SpaceInvaders", "Freeway")}
    schedule = {"regimes": [{"regime_id": "only", "variant": "Breakout"}]}
    among = {"provider": "scheduled", "params": {"schedule": schedule}}
    worlds = {
        "alone": {"env": {"id": games["Breakout"]}},
        "one of three": {"env": {"variants": games}, "regime": among},
    }
    programs, medians = ProgramCache(), []
    for name, world in worlds.items():
        rollout = {"total_steps": steps, "window_steps": 1024, "num_envs": 16, "auto_reset": True}
        document = {**world, "algorithm": {"name": "random"}, "rollout": rollout}
        sealegs.run(document, programs=programs)
        seconds = []
        for _ in range(repeats):
            with sealegs.Trainer(document, programs=programs) as trainer:
                start = time.process_time()
                trainer.train()
                seconds.append(time.process_time() - start)
        medians.append(statistics.median(seconds))
        print(f"{name}: {steps / medians[-1]:,.0f} steps a second, {medians[0] / medians[-1]:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["traces", "variants"])
    what = parser.parse_args().what
    prepare_process(device="cpu")
    {"traces": traces, "variants": variants}[what]()
