"""Seeds as one vmapped program, beside Rejax's `vmap`: the same networks, settings and steps.

    python benchmarks/gpu.py [NAME...] [--seeds 1 16 128] [--trace steps] [--device gpu]

Each turn is a new process with an empty compilation cache. The steady rate leaves out imports,
compiling and the closing save. Sealegs writes each seed's trace and checkpoints, which for 128
seeds take 10 GB in the temporary folder, and Rejax writes nothing. Rejax has JAX's defaults, so it
multiplies in TF32 and is not deterministic. Both must beat a return that no untrained policy does.
"""

import argparse
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONTENDERS = Path(__file__).parent / "contenders"
# CleanRL's settings for CartPole, and the wide work of speed.py.
SMALL = {"env": "CartPole-v1", "copies": 4, "window": 512, "epochs": 4, "minibatch": 128}
SMALL |= {"hidden": [64, 64], "learning_rate": 2.5e-4, "gamma": 0.99}
WIDE = {"env": "Pendulum-v1", "copies": 16, "window": 2048, "epochs": 10, "minibatch": 256}
WIDE |= {"hidden": [256, 256], "learning_rate": 1e-3, "gamma": 0.9}
WORKS = {
    "small": SMALL | {"algorithm": "ppo", "steps": 491_520, "must_beat": 100},
    "wide": WIDE | {"algorithm": "ppo", "steps": 196_608, "must_beat": -1000},
}


def rejax_python(folder: Path, device: str) -> str:
    """Rejax needs an older gymnax, so it has an environment of its own, with our JAX."""
    python, ready = folder / "bin/python", folder / ".ready"
    if not ready.exists():
        jax = f"jax{'[cuda13]' * (device == 'gpu')}=={importlib.metadata.version('jax')}"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [python, "-m", "pip", "install", "--quiet", "rejax==0.1.3", "gymnax==0.0.9", jax]
        subprocess.run(install, check=True)
        ready.touch()
    return str(python.absolute())


def turn(python: str, script: str, work: dict, seeds: int, **variables: str) -> dict:
    command = [python, CONTENDERS / script, json.dumps(work), *map(str, range(seeds))]
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | variables | {"XDG_CACHE_HOME": cache}
        started = time.time()
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{script} failed:\n{done.stderr}")
    result = json.loads(done.stdout.splitlines()[-1])
    return result | {"seconds": result["ended"] - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 16, 128])
    parser.add_argument("--trace", nargs="+", choices=["steps", "windows"], default=["steps"])
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--rejax", metavar="PYTHON", help="a Python that already has Rejax")
    options, learnt = parser.parse_args(), True
    peer = options.rejax or rejax_python(Path(f".peers/rejax-{options.device}"), options.device)
    platform = {"gpu": "cuda", "cpu": "cpu"}[options.device]
    for name in options.names or WORKS:
        work = WORKS[name] | {"device": options.device}
        for seeds in options.seeds:
            print(f"{name}, {seeds} x {work['steps']:,} steps", flush=True)
            theirs = turn(peer, "with_rejax.py", work, seeds, JAX_PLATFORMS=platform)
            turns = {"Rejax": theirs}
            for level in options.trace:
                ours = turn(sys.executable, "with_vmap_seeds.py", work | {"trace": level}, seeds)
                turns[f"Sealegs, a trace of {level}"] = ours
            for who, x in turns.items():
                learnt &= (has_learnt := x["return"] > work["must_beat"])
                print(
                    f"  {who:28}{x['rate']:11,.0f} steps/s ({x['rate'] / theirs['rate']:.2f}x)"
                    f"   whole {x['seconds']:5.1f} s ({theirs['seconds'] / x['seconds']:.2f}x)"
                    f"   return {x['return']:7.1f}{'' if has_learnt else '  DID NOT LEARN'}",
                    flush=True,
                )
    sys.exit(not learnt)


if __name__ == "__main__":
    main()
