import re
import subprocess
import sys


def test_the_tutorial_runs_with_only_its_import_changed(shared):
    text = (shared / "spec" / "checkpointing.txt").read_text()
    code = text[text.index("from __future__") :]
    assert code.count("from torchrl.checkpoint import") == 1
    names = {}
    exec(code.replace("from torchrl.checkpoint import", "from sealegs.checkpoint import"), names)
    assert names["restored_policy"].weight.equal(names["policy"].weight)


def test_numpy_state_needs_no_framework_and_no_other_part_of_sealegs(tmp_path):
    script = """
import sys, numpy as np
from sealegs.checkpoint import Checkpoint, GlobalRNGState
checkpoint = Checkpoint(weights=np.ones(3), rng=GlobalRNGState())
checkpoint.load(checkpoint.save(sys.argv[1]))
print(sorted({"jax", "torch", "pydantic", "sealegs.config"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, tmp_path / "saved"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_manuals_examples_run(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (repository / "docs" / "checkpoints.md").read_text().partition("## TorchRL's files")[0]
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["rotation"].latest().name == "checkpoint-000000001000"
