import numpy as np
import polars as pl
import pytest
from experiments import SMALL_PPO, experiment, final_arrays, regime, trace_bytes, train

import sealegs
from sealegs.errors import InputError

LEVELS = [
    regime("low", 100, level=2.0),
    regime("high", 100, level=5.0),
    regime("again", alias_of="low"),
]


def gauge(evaluation, env="worlds:Gauge", length=7, **sections):
    kwargs = {"length": length}
    return experiment(env, kwargs, steps=250, regimes=LEVELS, evaluation=evaluation, **sections)


@pytest.mark.parametrize("env", ["worlds:Gauge", "compiled_worlds:Gauge"])
def test_every_regime_is_scored_untrained_after_each_segment_and_periodically(env):
    rows = train(gauge({"episodes": 3, "num_envs": 2, "every_steps": 120}, env)).evaluations
    assert rows.filter(regime_id="low")["step", "occasion", "trained_on"].rows() == [
        (0, "start", None),
        (100, "segment", "low"),
        (120, "periodic", "high"),
        (200, "segment", "high"),
        (240, "periodic", "low"),
        (250, "segment", "low"),
    ]
    scores = rows["regime_id", "score", "episodes", "steps"].unique(maintain_order=True)
    assert scores.rows() == [("low", 14, 3, 21), ("high", 35, 3, 21)]


def test_a_world_without_ends_is_scored_by_the_step_after_a_warm_up():
    evaluation = {"steps": 30, "warmup_steps": 5, "regimes": ["again"]}
    rows = train(gauge(evaluation, length=None)).evaluations
    assert rows["regime_id", "score", "steps"].unique().rows() == [("low", 2, 30)]


@pytest.mark.parametrize(
    ("evaluation", "message"),
    [({"regimes": ["hihg"]}, r"regimes\.0: .*'high'"), ({"episodes": 1}, "Give steps instead")],
)
def test_what_cannot_be_scored_is_refused(evaluation, message):
    with pytest.raises(InputError, match=message):
        sealegs.Trainer(gauge(evaluation, rollout={"auto_reset": False}))


def test_evaluation_leaves_training_as_it_was_and_meets_the_same_starts_each_time(tmp_path):
    document = experiment("CartPole-v1", None, SMALL_PPO, steps=256)
    train(document, tmp_path / "plain")
    evaluation = {"episodes": 2, "every_steps": 25, "actions": "sampled"}
    rows = train(document | {"evaluation": evaluation}, tmp_path / "scored").evaluations
    assert trace_bytes(tmp_path / "plain/run") == trace_bytes(tmp_path / "scored/run")
    np.testing.assert_equal(
        *(final_arrays(tmp_path / name / "run") for name in ("plain", "scored"))
    )
    assert rows.filter(pl.col("step") < 64)["score"].n_unique() == 1


def test_real_runs_give_the_matrix_its_figures_and_the_reports_charts():
    regimes = [regime("plain", 1024), regime("reversed", 1024, action_permutation=[1, 0])]
    params = {
        "hidden_sizes": [8],
        "learning_rate": 0.01,
        "gamma": 0,
        "diagnostics_every_steps": 512,
    }
    sources = []
    for family, methods in [("ppo", []), ("frozen", ["freeze"]), ("restart", ["reset"])]:
        algorithm = {"name": "ppo", "params": params | {"methods": methods}}
        sections = {"regimes": regimes, "evaluation": {"episodes": 20, "actions": "sampled"}}
        run = {"name": family, "algorithm_id": family}
        document = experiment(
            "worlds:Switchboard", None, algorithm, steps=2048, run=run, **sections
        )
        sources += train(document).sources()
    study = sealegs.aggregate(sources)
    cycles = {row["family"]: row for row in study.cycles.iter_rows(named=True)}
    assert cycles["frozen"]["forgetting"] == 0
    assert cycles["restart"]["forgetting"] == pytest.approx(1, abs=0.3)
    assert cycles["ppo"]["zero_shot_transfer"] < -0.7
    assert cycles["ppo"]["forward_transfer"] < 0 == cycles["restart"]["forward_transfer"]
    assert {"layers_effective_rank", "layers_saturated_share"} <= set(study.charts)
    assert "frozen_policy" in study.charts
