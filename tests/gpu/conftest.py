"""These tests are skipped without a GPU. Their own process keeps to the CPU, so each starts others.

They compile a great deal, so give them cores: pytest tests/gpu -n 16
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def device():
    """SEALEGS_TEST_DEVICE=cpu tries the tests themselves on a machine without a GPU."""
    has_gpu = shutil.which("nvidia-smi") and importlib.util.find_spec("jax_plugins")
    if not (name := os.environ.get("SEALEGS_TEST_DEVICE") or (has_gpu and "gpu")):
        pytest.skip("no GPU, or no JAX for one")
    return name


@pytest.fixture
def python(command_environment):
    """Run a program in a new process, and return the JSON that it prints last."""

    def call(source, *arguments):
        command = [sys.executable, "-c", source, *map(json.dumps, arguments)]
        done = subprocess.run(
            command, env=command_environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return call


@pytest.fixture
def run(command_environment, tmp_path):
    """`sealegs run`, with a compilation cache that no other test shares."""

    def call(document, output_dir, *arguments, status=0, **variables):
        Path("run.json").write_text(json.dumps(document))
        options = ["--config", "run.json", "--set", f"run.output_dir={output_dir}", *arguments]
        done = subprocess.run(
            [sys.executable, "-m", "sealegs", "run", *options],
            env=command_environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")} | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stderr

    return call
