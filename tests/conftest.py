import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from sealegs.config.tracking import file_access
from sealegs.training.process import prepare_process

# The tests run as the command does, but keep their compiled programs to themselves.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parent.parent / ".pytest_cache")
prepare_process(device="cpu")
# A shell makes its background jobs ignore Ctrl-C, and some tests wait for one.
signal.signal(signal.SIGINT, signal.default_int_handler)
pytest.register_assert_rewrite("experiments")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """Reference material that lives beside some checkouts and is no part of the project."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("no reference material beside this checkout")
    return path


@pytest.fixture(scope="session")
def command_environment():
    """The environment in which a child process finds the modules in tests/support."""
    paths = os.pathsep.join([str(ROOT / "src"), str(ROOT / "tests" / "support")])
    return {**os.environ, "PYTHONPATH": paths, "COLUMNS": "160"}


@pytest.fixture
def sealegs_command(tmp_path, command_environment):
    """Run `sealegs ARGUMENTS...` in the test's own directory."""

    def call(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "sealegs", *map(str, arguments)],
            cwd=tmp_path,
            env=command_environment,
            capture_output=True,
            text=True,
            check=False,
        )

    return call


@pytest.fixture(autouse=True)
def _in_own_directory(tmp_path, monkeypatch):
    """Nothing that a test writes by accident lands in the checkout, such as MuJoCo's log."""
    monkeypatch.chdir(tmp_path)
    yield
    # Every run looks through the files that its process has used, and thousands would build up.
    for key in [key for key in list(file_access.log) if key[0].startswith(str(tmp_path))]:
        del file_access.log[key]
