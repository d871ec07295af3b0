"""The guide's commands and code, as they are written there."""

import re
import shlex
import shutil
import subprocess
import sys

import sealegs


def test_the_guide_runs_from_check_to_an_exported_policy(repository, tmp_path, sealegs_command):
    shutil.copytree(repository / "examples/inventory", tmp_path, dirs_exist_ok=True)
    guide = (repository / "docs/guide.md").read_text()
    printed = []
    for line in re.findall(r"^sealegs (.*)", guide, re.MULTILINE):
        briefly = ["--seed", 0, "--workers", 1, "--no-report"] * ("--matrix" in line)
        briefly += ["--set", "rollout.total_steps=16000"] * line.startswith("run --config")
        result = sealegs_command(*shlex.split(line), *briefly)
        assert result.returncode == 0, result.stdout + result.stderr
        printed.append(result.stdout)
    assert len(printed) == 6
    assert "lost_sales" in printed[1]
    assert "shop-policy" in printed[-1]

    study = sealegs.aggregate(["runs/later"])
    profit = dict(study.scores["family", "lifetime_reward"].iter_rows())
    assert profit["learning"] > max(profit["frozen"], profit["rule"]) + 3
    assert any("lost_sales" in str(chart.to_dict()) for chart in study.charts.values())

    (code,) = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    used = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(used.stdout.split()[0]) > 35
