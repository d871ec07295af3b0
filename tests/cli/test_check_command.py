from pathlib import Path

from commands import invoke
from main_configs import pair


def test_check_takes_a_main_config_as_run_does():
    Path("config.py").write_text(f"main_config, create_config = {pair('tipping', 'dice')}")
    assert "ok      repeats" in invoke("check", "--config", "config.py", "--steps", 1)
