from dataclasses import replace

import polars as pl
import pytest
from experiments import SMALL_PPO, experiment, regime, train
from worlds import Gauge

from sealegs.analysis import aggregate


class Scored(Gauge):
    """Pays `level` a step, and reports `success` as `1 / level` at each episode's end."""

    def _info(self):
        return {"success": 1 / self.level if self._age == self._length else float("nan")}


def trained(**evaluation):
    document = experiment(
        f"{__name__}:Scored",
        {"length": 8},
        SMALL_PPO,
        regimes=[regime("low", 64, level=2), regime("high", level=4)],
        evaluation=evaluation,
        trace={"info_keys": ["success"]},
    )
    return train(document)


@pytest.fixture(scope="module")
def result():
    return trained(episodes=3, num_envs=2)


def last_scores(study):
    return study.matrix.filter(stage=2)["score"].to_list()


@pytest.mark.parametrize(
    ("options", "expected", "name"),
    [
        ({}, [16, 32], "episode return"),
        ({"protocol": "paper"}, [16, 32], "episode return"),
        ({"signal": "reward"}, [2, 4], "reward per step"),
        ({"signal": "success"}, [0.5, 0.25], "info.success"),
        ({"signal": "success", "lower_is_better": True}, [-0.5, -0.25], "negated info.success"),
    ],
)
def test_the_matrix_is_of_the_signal_that_its_caption_names(result, options, expected, name):
    study = result.aggregate(**options)
    assert last_scores(study) == expected
    assert f"Signal: {name}." in study.tables[-1].caption
    rows = pl.read_csv(study.render("csv").encode()).filter(metric="frozen_forgetting")
    assert rows["signal"].to_list() == [name]


def test_forgetting_follows_the_signal(result):
    (run,) = result.sources()
    success = pl.Series("success", [0, 0, 1, 0, 0.25, 1], pl.Float64)
    run = replace(
        run, evaluations=run.evaluations.with_columns(info=success.to_frame().to_struct())
    )
    assert aggregate(run, signal="success").cycles["forgetting"].item() == 0.75 / 2


def test_evaluations_that_lack_the_signal_give_no_figure(result):
    (run,) = result.sources()
    study = aggregate(replace(run, evaluations=run.evaluations.drop("info")), signal="success")
    assert study.matrix.is_empty()
    assert "The frozen policy" not in study.render()
    assert "did not record success" in study.cautions[-1]


def test_scores_of_steps_are_never_called_returns():
    result = trained(steps=20)
    assert (result.study.signal, last_scores(result.study)) == ("return", [2, 4])
    assert "Signal: reward per step." in result.study.tables[-1].caption
    assert result.aggregate(signal="return").matrix.is_empty()
    assert last_scores(result.aggregate(signal="success")) == [0.5, 0.25]
