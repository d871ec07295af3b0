"""Schedules and providers as a run meets them, in Gymnasium and in compiled worlds."""

import json

import jax
import numpy as np
import pytest
from experiments import experiment, regime, train

import sealegs
from sealegs.config.registry import PROVIDERS
from sealegs.errors import InputError, SealegsWarning
from sealegs.regimes import Provider, Regime

WORLDS = pytest.mark.parametrize("env", ["worlds:Gauge", "compiled_worlds:Gauge"])


def test_the_default_provider_gives_one_label():
    assert set(train(experiment()).trace["regime_id"]) == {"constant"}
    named = experiment(regime={"params": {"regime_id": "control"}})
    assert set(train(named).trace["regime_id"]) == {"control"}


@WORLDS
def test_a_shift_lands_on_its_step_and_an_omitted_axis_returns_to_its_start(env):
    entries = [regime("a", 5, level=2.0), regime("b", 70), regime("again", alias_of="a")]
    trace = train(experiment(env, regimes=entries)).trace
    assert trace["reward"].to_list() == [2] * 5 + [1] * 70 + [2] * 53
    assert trace["regime_origin"].to_list() == [None] * 75 + ["a"] * 53
    assert not (trace["terminated"] | trace["truncated"]).any()


@WORLDS
def test_a_drift_starts_from_the_worlds_own_value(env):
    entries = [regime("a", 66), regime("b", level=5.0)]
    schedule = {"regimes": entries, "shift_mode": "linear_drift", "drift_window": 4}
    assert train(experiment(env, regimes=schedule)).trace["reward"][61:68].to_list() == [
        1,
        1,
        2,
        3,
        4,
        5,
        5,
    ]


@WORLDS
def test_a_shift_can_wait_for_the_end_of_the_episode(env):
    entries = [regime("a", 25), regime("brief", 2, level=9.0), regime("b", level=2.0)]
    schedule = {"regimes": entries, "wait_for_episode_end": True}
    trace = train(experiment(env, {"length": 10}, regimes=schedule)).trace
    assert trace["regime_id"].to_list() == ["a"] * 30 + ["b"] * 98
    assert trace["reward"].to_list() == [1] * 30 + [2] * 98


def test_waiting_is_refused_where_no_episode_ends():
    schedule = {"regimes": [regime("a", 5), regime("b", level=2.0)], "wait_for_episode_end": True}
    with pytest.raises(InputError, match="wait_for_episode_end needs episodes"):
        train(experiment("compiled_worlds:Gauge", regimes=schedule))


def test_a_near_miss_of_an_offered_axis_is_refused_and_a_new_name_is_recorded():
    with pytest.raises(InputError, match=r"regimes\.1\.gravty: .* Did you mean 'gravity'"):
        train(experiment("CartPole-v1", regimes=[regime("a", 5), regime("b", gravty=1)]))
    with pytest.warns(SealegsWarning) as caught:
        result = train(experiment("CartPole-v1", regimes=[regime("a", 5), regime("b", tide=1)]))
    assert "nothing reads the axes tide" in str(caught[0].message)
    assert (result.summary["labels_only"], result.summary["unread_axes"]) == (True, ["tide"])


def test_a_provider_of_ones_own_drives_the_world(monkeypatch):
    class Tide(Provider):
        def __init__(self, period_steps=4):
            self.period_steps = period_steps

        def regime_at(self, step):
            is_high = step // self.period_steps % 2
            return Regime("high" if is_high else "low", {"level": 2.0 * is_high})

    monkeypatch.setattr(PROVIDERS, "_entries", dict(PROVIDERS.entries()))
    PROVIDERS.add("tide", Tide)
    trace = train(experiment(regime={"provider": "tide", "params": {"period_steps": 2}})).trace
    assert trace["reward"][:6].to_list() == [0, 0, 2, 2, 0, 0]


def drawn(every_steps, seed=0, **options):
    axes = {"level": {"uniform": [0, 1]}}
    return {"generate": {"every_steps": every_steps, "axes": axes, "seed": seed}, **options}


def test_ten_thousand_drifting_regimes_need_nothing_more_compiled():
    def run(schedule):
        return train(experiment("compiled_worlds:Gauge", regimes=schedule, steps=20_000))

    events = []

    def listen(event, seconds, **_):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        run(drawn(2))
        jax.jit(lambda x: x + 1)(0)  # shows that the listener hears a compilation
        assert any("backend_compile" in event for event in events)
        events.clear()
        result = run(drawn(2, seed=1, shift_mode="linear_drift"))
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not [event for event in events if "backend_compile" in event]
    levels = np.array([x["level"] for x in result.config.regime.params["schedule"]["regimes"]])
    assert len(levels) == 10_000
    expected = np.interp(np.arange(20_000), np.arange(0, 20_000, 2), levels)
    np.testing.assert_allclose(result.trace["reward"], expected, atol=1e-6)


def test_a_run_records_the_ordinary_schedule_and_reruns_from_it(tmp_path):
    first = train(experiment(regimes=drawn(32, "${seed}"), run={"seed": 7}), tmp_path / "first")
    saved = json.loads((tmp_path / "first/run/config.json").read_text())
    schedule = saved["regime"]["params"]["schedule"]
    assert schedule["generate"] is None
    assert first.trace["reward"].unique(maintain_order=True).to_list() == [
        x["level"] for x in schedule["regimes"]
    ]
    assert (
        train(saved, tmp_path / "again")
        .trace.drop("run", strict=False)
        .equals(first.trace.drop("run", strict=False))
    )


def test_families_that_share_seeds_are_compared_pair_by_pair(tmp_path):
    def sweep(folder, second_seed):
        base = experiment(regimes=drawn(32, "${seed}"))
        base["algorithm"] = {"name": "random", "params": {"seed": "${seed}"}}
        second = experiment(regimes=drawn(32, second_seed))["regime"]
        families = {"one": {}, "other": {"regime": second}}
        document = {"base": base, "families": families, "seeds": [0, 1, 2]}
        for cell in sealegs.SweepConfig.from_dict(document).expand():
            train(cell.to_dict(), folder)
        return sealegs.aggregate(folder)

    paired = sweep(tmp_path / "paired", "${seed}")
    assert not any("Mismatched" in caution for caution in paired.cautions)
    assert paired.scores["lifetime_reward"].n_unique() == 3
    row = paired.metrics.filter(family="other", metric="lifetime_reward").row(0, named=True)
    assert row["paired"]
    assert (row["difference"], row["difference_low"], row["difference_high"]) == (0, None, None)
    assert any("Mismatched schedules" in x for x in sweep(tmp_path / "odd", 99).cautions)
