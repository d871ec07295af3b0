import math
from pathlib import Path

import pytest
from experiments import experiment, regime, train

import sealegs
from sealegs.analysis import register_metric
from sealegs.analysis.scoring import metrics
from sealegs.errors import InputError

PLUGIN = """
from sealegs.analysis import register_metric

@register_metric("worst_reward", title="Worst <reward>")
def worst_reward(run):
    return run.trace["reward"].min()
"""


@pytest.fixture(autouse=True)
def _runs(monkeypatch):
    monkeypatch.setattr(metrics, "_own", {})
    regimes = [regime("a", 64, level=2), regime("b", level=5)]
    for seed in (0, 1):
        train(experiment(regimes=regimes, run={"seed": seed, "name": f"run{seed}"}), "out")


def test_it_joins_the_frames_and_every_format():
    exec(PLUGIN, {})
    register_metric("never", better=None)(lambda run: math.nan)
    study = sealegs.aggregate("out")
    assert study.scores["worst_reward", "never"].rows() == [(2, None)] * 2
    assert study.metrics.filter(metric="worst_reward")["mean"].item() == 2
    for format in ("table", "markdown", "latex", "csv", "json"):
        assert "Worst" in study.render(format)
    assert "Worst &lt;reward&gt;" in study._repr_html_()
    for _ in range(2):  # the second replaces the first
        study.write_scores("scores.csv")
    assert sealegs.aggregate("out", from_step=64).scores["worst_reward"].to_list() == [5, 5]


def test_the_commands_take_it_from_a_plugin(sealegs_command):
    Path("mine.py").write_text(PLUGIN)
    for arguments in (("aggregate", "out"), ("metrics", "out/run0")):
        assert "<reward>" in sealegs_command(*arguments, "--plugin", "mine.py").stdout


def test_a_taken_name_and_a_function_that_gives_no_number_are_refused():
    for name in ("regret", "seed", "frozen_forgetting", "info.x", "a,b"):
        with pytest.raises(InputError, match="name"):
            register_metric(name)
    for measure in (lambda run: run.trace["nothing"], lambda run: "high"):
        register_metric("broken")(measure)
        with pytest.raises(InputError, match=r"run0.*the metric broken gave no number"):
            sealegs.aggregate("out")
