"""The user's compilation cache is left alone, and our own heals."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from sealegs.training.process import prepare_process
prepare_process()
import jax
{setup}
prepare_process(1, "cpu")
for size in sys.argv[1:]:
    jax.jit(lambda x: x * 2)(jax.numpy.ones(int(size)))
"""


def compile_programs(home, *sizes, setup="", **variables):
    inherited = {name: x for name, x in os.environ.items() if "COMPILATION_CACHE" not in name}
    variables |= {"XDG_CACHE_HOME": str(home), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    command = [sys.executable, "-c", PROGRAM.format(setup=setup), *map(str, sizes)]
    done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "compilation cache" not in done.stderr


@pytest.mark.parametrize("how", ["variable", "code"])
def test_the_users_cache_keeps_working_and_gets_none_of_our_settings(tmp_path, how):
    theirs = tmp_path / "theirs"
    theirs.mkdir()
    (theirs / "jit_mine-0-cache").write_bytes(b"stored without a size limit")
    if how == "variable":
        compile_programs(tmp_path, 1, JAX_COMPILATION_CACHE_DIR=str(theirs))
    else:
        setup = f"jax.config.update('jax_compilation_cache_dir', {str(theirs)!r})"
        compile_programs(tmp_path, 1, setup=setup)
    assert {path.name.rpartition("-")[2] for path in theirs.iterdir()} == {"cache"}
    assert list(theirs.glob("jit__lambda*"))
    assert not (tmp_path / "sealegs").exists()


def test_our_cache_heals_from_cut_entries(tmp_path):
    ours = tmp_path / "sealegs/jax"
    compile_programs(tmp_path, 1, 2)
    entries = list(ours.glob("*-cache"))
    for entry in entries:
        os.truncate(entry, 20)
    (ours / "jit_killed-0-cache").write_bytes(b"x")  # with no access time beside it
    compile_programs(tmp_path, 1, 2, 3)
    assert min(entry.stat().st_size for entry in entries) > 20
    assert len(list(ours.glob("jit__lambda*-cache"))) == 3


def test_a_home_that_cannot_hold_a_cache_is_no_fault(tmp_path):
    (tmp_path / "file").touch()
    compile_programs(tmp_path / "file", 1)
