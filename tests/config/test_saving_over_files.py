"""Saving a configuration replaces only what an earlier save wrote."""

from contextlib import suppress
from pathlib import Path

import pytest
from main_configs import pair, pipeline

from sealegs.config import compile_config, save_config
from sealegs.errors import InputError, SealegsError

MINE = "main_config = {}  # mine\n"


@pytest.mark.parametrize("name", ["total_config.py", "formatted_total_config.py"])
def test_a_users_file_is_refused_and_neither_file_is_written(name):
    Path("exp").mkdir()
    Path("exp", name).write_text(MINE)
    for save in (
        lambda: save_config({"seed": 0}, "exp/total_config.py"),
        lambda: compile_config(pair(), renew_dir=False),
    ):
        with pytest.raises(InputError, match=f"{name} exists, and Sealegs did not write it"):
            save()
    assert [path.read_text() for path in Path("exp").iterdir()] == [MINE]


def test_a_saved_configuration_is_replaced():
    for seed in (1, 2):
        compile_config(pair(), seed=seed, renew_dir=False)
    assert compile_config("exp/total_config.py", save_cfg=False).seed == 2


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["total_config.py", "config.json", "ckpt/ckpt_best"])
def test_a_pipeline_leaves_a_users_files_in_exp_name_alone(name, resume):
    Path("exp/ckpt").mkdir(parents=True)
    Path("exp", name).write_text(MINE)
    with suppress(SealegsError):
        pipeline(pair(max_env_step=16, policy={"learn": {"resume_training": resume}}))
    assert Path("exp", name).read_text() == MINE
