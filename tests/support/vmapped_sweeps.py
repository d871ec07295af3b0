"""Running a sweep of seeds through the command, to its end or until it is killed."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from experiments import assert_same_run


def command(document, *arguments):
    Path("sweep.json").write_text(json.dumps(document))
    options = ["--matrix", "sweep.json", "--no-report", "--workers", "1", *map(str, arguments)]
    return [sys.executable, "-m", "sealegs", "run", *options]


def finish(environment, document, *arguments):
    words = command(document, *arguments)
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def interrupt(environment, document, cell, step, number=signal.SIGKILL):
    """Signal the command and its workers as soon as `cell` has saved `step` or a later one."""
    folder = Path(document["output_dir"], cell, "checkpoints")
    with subprocess.Popen(command(document), env=environment, start_new_session=True) as process:
        while not any(x.name >= f"checkpoint-{step:012}" for x in folder.glob("checkpoint-*")):
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, number)
    return process.returncode


def summaries(directory):
    files = sorted(Path(directory).glob("*/summary.json"))
    return {file.parent.name: json.loads(file.read_text()) for file in files}


def lanes(directory):
    return [summary["machine"].get("lane") for summary in summaries(directory).values()]


def assert_same_cells(one, other):
    assert summaries(one).keys() == summaries(other).keys() != set()
    for cell in summaries(one):
        assert_same_run(Path(one, cell), Path(other, cell))
