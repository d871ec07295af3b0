"""The shipped examples."""

from pathlib import Path

import pytest

from sealegs.cli.commands.examples import examples
from sealegs.errors import InputError
from sealegs.rewards import resolve_reward_spec


def test_the_examples_are_copied_out_and_never_over_anything():
    examples(Path("my examples"))
    assert resolve_reward_spec("my examples/reward_templates/paper.yaml").name == "paper"
    Path("my examples/cartpole.yaml").write_text("edited")
    with pytest.raises(InputError, match="exists"):
        examples(Path("my examples"))
    assert Path("my examples/cartpole.yaml").read_text() == "edited"
