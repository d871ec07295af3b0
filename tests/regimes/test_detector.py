import numpy as np
import polars as pl
import pytest
from experiments import SMALL_PPO, experiment, regime, train

from sealegs import dynamics_model as forecasts
from sealegs.regimes.detector_settings import DetectorSettings
from sealegs.regimes.page_hinkley import ChangeDetector

REVERSAL = [regime("plain", 1024), regime("reversed", action_permutation=[1, 0])]


def alarms(width=3, offset=0.0, *, gain=1.0, bonus=0.0, noise=1.0, explores=1.0):
    """In a noisy linear world, where the keywords take hold at batch 40 of 80."""
    rng, detector = np.random.default_rng(0), ChangeDetector(DetectorSettings(), width, 1)
    watch, found = detector.init(), []
    for batch in range(80):
        now = (gain, bonus, noise, explores) if batch >= 40 else (1, 0, 1, 1)
        x, action = rng.normal(size=(64, width)), now[3] * rng.normal(size=(64, 1))
        after = 0.9 * x + now[0] * action + 0.3 * now[2] * rng.normal(size=x.shape)
        reward = offset + now[1] + x[:, 0] + action[:, 0] + rng.normal(size=64)
        steps = [np.float32(y) for y in (x + offset, action, reward, after + offset)]
        watch, alarm = detector.step(np, watch, steps)
        found += [batch] * bool(alarm)
    return found


@pytest.mark.parametrize("world", [{}, {"offset": 100.0}, {"width": 200}], ids=str)
@pytest.mark.parametrize(
    "change", [{"gain": -1}, {"bonus": 2}, {"bonus": -2}, {"noise": 3}], ids=str
)
def test_a_change_in_dynamics_reward_or_noise_raises_one_prompt_alarm(world, change):
    (batch,) = alarms(**world, **change)
    assert 40 < batch < 52


@pytest.mark.parametrize("change", [{}, {"explores": 0.1}], ids=str)
def test_a_change_in_the_policy_alone_raises_none(change):
    assert alarms(**change) == []


def test_the_model_fitted_in_batches_is_least_squares_on_the_rows_used():
    rng, transitions = np.random.default_rng(0), forecasts.Transitions(9, 9)
    x = rng.normal(size=(4096, 18)) * np.geomspace(0.5, 100, 18) + 5
    y = x @ rng.normal(size=(18, 10)) + 200 * rng.normal(size=(4096, 10))
    rows, used = np.float32(np.hstack([x, y])), rng.random(4096) < 0.7
    rows[~used] += 1000
    model = forecasts.blank_model(transitions)
    for batch in np.split(np.arange(4096), 16):
        model = forecasts.fitted(np, transitions, model, rows[batch], used[batch], 10**6)
    design = np.column_stack([x[used], np.ones(used.sum())])
    expected = y[used] - design @ np.linalg.lstsq(design, y[used])[0]
    np.testing.assert_allclose(
        forecasts.errors(model, rows[used]) * model["scale"], expected, atol=4
    )


@pytest.mark.parametrize("window", [24, 256])
def test_the_provider_keeps_detected_labels_apart_from_true_ones(window):
    section = {"provider": "detector", "params": {"schedule": {"regimes": REVERSAL}}}
    document = experiment(
        "CartPole-v1", steps=2304, regime=section, rollout={"window_steps": window}
    )
    trace = train(document).trace
    starts = dict(trace.group_by("detected_regime").agg(pl.min("step")).iter_rows())
    assert starts.keys() == {"detected_0", "detected_1"}
    assert 1024 < starts["detected_1"] <= 1536
    assert trace.filter(regime_id="reversed")["step"].min() == 1024


def test_the_provider_labels_a_run_that_has_no_labels():
    document = experiment("turncoat:Turncoat", steps=2048, regime={"provider": "detector"})
    trace = train(document).trace
    assert trace["regime_id"].unique(maintain_order=True).to_list() == ["detected_0", "detected_1"]
    assert trace["regime_id"].equals(trace["detected_regime"])


def test_the_detector_triggers_a_method_that_has_no_grant():
    params = {**SMALL_PPO["params"], "methods": [{"name": "reset", "trigger": "detector"}]}
    algorithm = {"name": "ppo", "params": params}
    result = train(experiment("CartPole-v1", None, algorithm, steps=2048, regimes=REVERSAL))
    (step,) = result.updates.filter(pl.col("reset_boundaries").diff() > 0)["step"]
    assert 1024 < step <= 1536
    assert result.summary["grants"] == []
