from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from synthetic_runs import trace_of

from sealegs.analysis import MemoryRun, aggregate

STEPS = 10
# Regime b pays on a hundred times the scale of a, and from another zero.
SCALES = {"a": lambda share: share, "b": lambda share: 100 * share - 500}
FIGURES = ("final_performance", "forgetting", "zero_shot_transfer", "forward_transfer")


def run_of(family, order, matrix, areas, start=(0, 0)):
    """`matrix` has the normalised scores in a and b after each segment."""
    stages = [(None, start), *zip(order, matrix, strict=True)]
    rows = [
        {
            "step": index * STEPS,
            "occasion": "segment" if index else "start",
            "trained_on": trained_on,
            "regime_id": regime,
            "score": float(scale(share)),
        }
        for index, (trained_on, shares) in enumerate(stages)
        for (regime, scale), share in zip(SCALES.items(), shares, strict=True)
    ]
    rows.append(rows[-1] | {"occasion": "periodic", "score": 1e9})
    segments = [(n, np.full(STEPS, SCALES[n](area))) for n, area in zip(order, areas, strict=True)]
    evaluations = pl.DataFrame(rows)
    return MemoryRun(trace_of(segments), evaluations=evaluations, metadata={"algorithm_id": family})


@pytest.fixture
def runs():
    return [
        run_of("keeps", "abab", [(1, 0.2), (0.6, 1), (1, 0.8), (0.9, 1)], [0.5, 0.75, 0.9, 1]),
        run_of("restarts", "abab", [(1, 0), (-0.4, 1), (1, 0), (0, 1)], [0.5] * 4),
    ]


def test_each_cycles_figures_are_those_worked_out_from_the_matrix(runs):
    study = aggregate(runs, restart="restarts")
    figures = study.cycles.filter(family="keeps").select(FIGURES).rows()
    assert figures[0] == pytest.approx((0.8, 0.4 / 2, 0.2, (0 + 0.5) / 2))
    assert figures[1] == pytest.approx((0.95, 0.1 / 2, (0.6 + 0.8) / 2, (0.8 + 1) / 2))
    assert study.tables[-1].title == "The frozen policy"
    assert "frozen_forward_transfer" in study.render("csv")


def test_a_fixed_rule_that_starts_well_does_not_move_the_zero(runs):
    rule = run_of("rule", "abab", [(0.5, 0.5)] * 4, [0.5] * 4, start=(0.5, 0.5))
    final = aggregate(*runs, rule).cycles.filter(cycle=1)["final_performance"]
    assert final.to_list() == pytest.approx([0.8, 0.3, 0.5])


def test_scores_are_not_clipped(runs):
    assert aggregate(runs).cycles.filter(family="restarts")["forgetting"][0] == pytest.approx(0.7)


def test_forward_transfer_is_undefined_without_a_family_that_restarts(runs):
    assert aggregate(runs).cycles["forward_transfer"].null_count() == 4


def test_the_family_that_resets_at_true_shifts_is_found(runs):
    config = {"algorithm": {"params": {"methods": [{"name": "reset"}]}}}
    for grants, expected in ((["boundaries"], "restarts"), ([], None)):
        metadata = {"algorithm_id": "restarts", "grants": grants}
        study = aggregate(runs[0], replace(runs[1], config=config, metadata=metadata))
        assert study.scoring.restart == expected


def test_a_last_partial_cycle_still_looks_at_every_regime():
    run = run_of("ppo", "aba", [(1, 0), (0.5, 1), (1, 0.2)], [0.5] * 3)
    last = aggregate(run).cycles.select("cycle", "final_performance", "forgetting").row(-1)
    assert last == pytest.approx((2, 0.6, 0.4))


def test_a_regime_that_nobody_learned_is_left_out_with_a_caution():
    study = aggregate(run_of("ppo", "ab", [(1, 0), (0.5, -1)], [0.5] * 2))
    assert study.cycles["forgetting"].item() == 0.5
    assert "No family beat the untrained policy in b" in study.cautions[-1]
