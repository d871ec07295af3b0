import json
import resource
import subprocess
import sys
from contextlib import chdir

import pytest
from experiments import train
from sweep_worlds import sweep, traces

from sealegs.config.schemas.sweep import SweepConfig


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The traces of the standard sweep's cells, each trained alone in this process."""
    with chdir(tmp_path_factory.mktemp("unbroken")):
        for cell in SweepConfig.from_dict(sweep()).expand():
            train(cell.to_dict())
        return traces("out")


@pytest.fixture
def run_matrix(tmp_path, command_environment):
    """Run `sealegs run --matrix` on a sweep, in a session of its own."""

    def call(document, *arguments, file_bytes=resource.RLIM_INFINITY):
        (tmp_path / "sweep.yaml").write_text(json.dumps(document))
        script = (
            f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({file_bytes}, {file_bytes})); "
            "from sealegs.cli.app import main; main()"
        )
        return subprocess.run(
            [sys.executable, "-P", "-c", script, "run", "--matrix", "sweep.yaml", *arguments],
            env=command_environment,
            capture_output=True,
            text=True,
            check=False,
            start_new_session=True,
        )

    return call
