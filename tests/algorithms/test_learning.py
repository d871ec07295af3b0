"""Each backend learns what it should in a few thousand steps. The long checks are benchmarks."""

import polars as pl
import pytest
from experiments import experiment, regime, train

QUICK_PPO = {"name": "ppo", "params": {"hidden_sizes": [8], "learning_rate": 0.01}}
CLIMBER = {"name": "discrete_hill_climbing"}


def mean_reward(trace, first, last):
    return trace.filter(pl.col("step").is_between(first, last))["reward"].mean()


def test_ppo_learns_from_observations_far_from_zero():
    trace = train(experiment("worlds:Switchboard", {"offset": 1000}, QUICK_PPO, steps=3072)).trace
    assert mean_reward(trace, 0, 63) < 0.7 < 0.95 < mean_reward(trace, 2500, 3072)


def test_ppo_learns_a_continuous_action_within_its_bounds():
    trace = train(experiment("worlds:Echo", {"actions": "box"}, QUICK_PPO, steps=4096)).trace
    assert mean_reward(trace, 3500, 4096) > 1.8
    assert trace["reward"].max() == 2


@pytest.mark.parametrize("score_over", ["window", "episodes"])
def test_hill_climbing_recovers_when_the_controls_reverse_and_pay_less(score_over):
    harder = regime("reversed", action_permutation=[1, 0], reward_scale=0.5)
    algorithm = {**CLIMBER, "params": {"score_over": score_over, "trial_length": 2}}
    regimes = [regime("plain", 6400), harder]
    document = experiment("worlds:Switchboard", None, algorithm, steps=16_000, regimes=regimes)
    result = train({**document, "evaluation": {"episodes": 10}})
    scores = {
        (row["step"], row["regime_id"]): row["score"]
        for row in result.evaluations.iter_rows(named=True)
    }
    assert (scores[6400, "plain"], scores[6400, "reversed"]) == (5, 0)
    assert (scores[16_000, "plain"], scores[16_000, "reversed"]) == (0, 2.5)


def test_random_spreads_its_actions_evenly_and_learns_nothing():
    result = train(experiment("worlds:Echo", steps=3000))
    counts = dict(result.trace["action"].value_counts().iter_rows())
    assert counts == pytest.approx({5: 1000, 6: 1000, 7: 1000}, abs=100)
    assert result.updates.is_empty()
