"""Install Sealegs as a stranger would, with the core dependencies only, and use it.

    python .ci/try_wheel.py [SOURCE]

SOURCE is anything that pip takes, such as git+file:///path/to/a/clone. By default, this checkout.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

CARTPOLE = ["--config", "examples/cartpole.yaml", "--set", "rollout.total_steps=4096"]
CARTPOLE += ["--set", "run.output_dir=out"]


def call(*command: str | Path, status: int = 0) -> str:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"{command} gave status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


with tempfile.TemporaryDirectory() as directory:
    source = sys.argv[1] if sys.argv[1:] else Path(__file__).absolute().parent.parent
    python, sealegs = (Path(directory, "venv/bin", name) for name in ("python", "sealegs"))
    call(sys.executable, "-m", "venv", "venv")
    call(python, "-m", "pip", "wheel", "--no-deps", source)
    call(python, "-m", "pip", "install", *Path(directory).glob("*.whl"))

    call(sealegs, "examples")
    call(sealegs, "run", *CARTPOLE)
    call(sealegs, "run", "--config", "examples/outbound.yaml", "--set", "rollout.total_steps=4096")
    call(sealegs, "report", "out", "--output", "report.html")
    call(sealegs, "export", "out/cartpole", "--output", "bundle")
    call(python, "-c", "import sealegs; sealegs.load_bundle('bundle').act([0, 0, 0, 0])")

    needs = {
        "gymnax": ["run", *CARTPOLE, "--overwrite", "--set", "env.id=gymnax/CartPole-v1"],
        "tensorboard": ["run", *CARTPOLE, "--overwrite", "--set", "trace.tensorboard=true"],
        "onnx": ["export", "out/cartpole", "--output", "other", "--onnx"],
        "dask": ["run", "--matrix", "examples/demo.yaml", "--executor", "dask"],
        "tune": ["run", "--matrix", "examples/study/outbound.yaml"],
        "wandb": ["run", *CARTPOLE, "--overwrite", "--set", "hooks=[wandb]"],
        "video": ["video", "out/cartpole", "--output", "film.gif"],
    }
    for extra, arguments in needs.items():
        if f'pip install ".[{extra}]"' not in (said := call(sealegs, *arguments, status=2)):
            sys.exit(f"Without the {extra} extra, the message was:\n{said}")
    print("The wheel works, with", call(python, "-V").strip(), "and")
    print(*call(python, "-m", "pip", "freeze", "--exclude", "sealegs").split())
