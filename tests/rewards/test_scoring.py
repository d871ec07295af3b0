import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.errors import InputError
from sealegs.rewards import RewardEngine, RewardStep, resolve_reward_spec
from sealegs.rewards.specs import template_files


def engine_of(*components, gates=()):
    spec = {"name": "mine", "components": list(components), "gates": list(gates)}
    return RewardEngine(resolve_reward_spec(spec))


def info_term(key, **settings):
    return {"type": "info", "params": {"key": key}, **settings}


def score(engine, info=(), previous=(), reward=0.0, terminated=False, truncated=False):
    step = RewardStep(reward, terminated, truncated, dict(info), dict(previous))
    total, contributions = engine.score(np, step)
    return total, dict(zip(engine.names, map(float, contributions), strict=True))


@pytest.mark.parametrize(
    ("kind", "step", "value"),
    [
        ("failure", {"info": {"incident_severity": 1.7}}, -1.7),
        ("ledger", {"info": {"actual_cost": 30, "planned_cost": 120}}, 0.75),
        ("ledger", {"info": {"actual_cost": 500, "planned_cost": 100}}, -1),
        ("ledger", {"info": {"actual_cost": 30, "planned_cost": 0}}, 0),
        ("throughput", {"info": {"units_processed": 3, "capacity": 4}}, 0.75),
        ("throughput", {"info": {"units_processed": 5, "capacity": 4}}, 1),
        ("throughput", {"info": {"units_processed": 5, "capacity": 0}}, 0),
        (
            "verification_progress",
            {"info": {"checks_passed": 0.75}, "previous": {"checks_passed": 0.5}},
            0.25,
        ),
        (
            "verification_progress",
            {"info": {"checks_passed": 0.25}, "previous": {"checks_passed": 0.5}},
            0,
        ),
        ("capital", {"info": {"net_balance_change": -40}}, -0.4),
        ("resolution", {"info": {"priority_resolved": 0.75}}, 0.75),
        ("deadline", {"info": {"newly_late": 3}}, -3),
        ("env_reward", {"reward": -16.2}, -16.2),
        ("termination", {"terminated": True}, -1),
        ("termination", {"truncated": True}, 0),
    ],
)
def test_each_component_has_its_documented_value(kind, step, value):
    total, _ = score(engine_of({"type": kind, "weight": 1}), **step)
    assert total == pytest.approx(value)


def test_the_paper_reward_has_the_published_weights():
    engine = RewardEngine(resolve_reward_spec("paper"))
    info = {"incident_severity": 0.7, "actual_cost": 40, "planned_cost": 100}
    total, parts = score(engine, info | {"units_processed": 4, "capacity": 8})
    assert parts == pytest.approx({"failure": -0.35, "ledger": 0.15, "throughput": 0.125})
    assert total == pytest.approx(-0.075)
    assert engine.ceiling == 0.5


def test_the_clip_comes_before_the_weight():
    assert score(engine_of(info_term("x", weight=10, clip=[0, 1])), {"x": 3})[0] == 10


def test_a_signal_can_be_read_from_another_key():
    engine = engine_of({"type": "throughput", "weight": 1, "params": {"units_key": "parcels"}})
    assert engine.signals == ("parcels", "capacity")
    assert score(engine, {"parcels": 1, "capacity": 4})[0] == 0.25


@pytest.mark.parametrize("signals", [(np.nan, 0), (np.nan, 1), (1, np.nan)])
def test_a_broken_signal_does_not_pass_for_a_score(signals):
    info = dict(zip(("actual_cost", "planned_cost"), signals, strict=True))
    assert np.isnan(score(engine_of({"type": "ledger"}), info)[0])


def test_a_missing_signal_is_explained():
    engine = RewardEngine(resolve_reward_spec("paper"))
    assert engine.explain_missing("planned_cost") == (
        "the component 'ledger' of reward 'paper' needs info['planned_cost']: "
        "what this step was planned to cost"
    )


def test_a_repeated_type_is_named_by_its_key_or_else_by_its_position():
    terms = [info_term("a"), {"type": "ledger"}, info_term("b"), {"type": "ledger"}]
    assert engine_of(*terms, {"type": "failure"}).names == (
        *("info:a", "ledger:1", "info:b", "ledger:2", "failure"),
    )
    assert engine_of(info_term("a"), info_term("a")).names == ("info:1", "info:2")
    assert engine_of(info_term("a")).names == ("info",)


@pytest.mark.parametrize(("b", "c", "paid"), [(0, 0, 0), (-1, 0, 0), (1, -5, 2), (0, 1, 2)])
def test_a_gate_opens_when_any_named_contribution_is_positive(b, c, paid):
    gate = {"component": "info:a", "unless_any_positive": ["info:b", "info:c"]}
    engine = engine_of(*map(info_term, "abc"), gates=[gate])
    total, parts = score(engine, {"a": 2, "b": b, "c": c})
    assert (parts["info:a"], total) == (paid, paid + b + c)


def test_gates_read_ungated_contributions_in_any_order():
    gates = [
        {"component": "info:a", "unless_any_positive": ["info:b"]},
        {"component": "info:b", "unless_any_positive": ["info:c"]},
    ]
    for order in itertools.permutations(gates):
        _, parts = score(engine_of(*map(info_term, "abc"), gates=order), {"a": 1, "b": 1, "c": 0})
        assert parts == {"info:a": 1, "info:b": 0, "info:c": 0}


def test_a_gate_must_name_contributions_that_exist():
    gate = {"component": "ledger", "unless_any_positive": ["througput"]}
    with pytest.raises(InputError, match=r"gates\.0\.unless_any_positive\.0: .*'throughput'"):
        engine_of({"type": "ledger"}, {"type": "throughput"}, gates=[gate])


@pytest.mark.parametrize(
    ("term", "gate", "ceiling"),
    [
        ({"weight": 2, "clip": [None, 3]}, None, 6),
        ({"weight": -2, "clip": [-1, None]}, None, 2),
        ({"weight": 2, "clip": [0, None]}, None, None),
        ({"weight": -2, "clip": [None, 3]}, None, None),
        ({"weight": 0}, None, 0),
        ({"clip": [-3, -1]}, None, -1),
        ({"clip": [-3, -1]}, ["failure"], 0),
        ({}, [], 0),
    ],
)
def test_the_ceiling_sums_the_best_contributions(term, gate, ceiling):
    gates = [] if gate is None else [{"component": "info", "unless_any_positive": gate}]
    assert engine_of(info_term("x", **term), {"type": "failure"}, gates=gates).ceiling == ceiling


numbers = st.floats(-100, 100)


@given(st.lists(st.tuples(numbers, numbers, numbers, numbers), min_size=2, max_size=4))
def test_no_step_scores_above_the_ceiling(terms):
    engine = engine_of(
        *(info_term(f"k{i}", weight=w, clip=sorted(ends)) for i, (w, _, *ends) in enumerate(terms)),
        gates=[{"component": "info:k0", "unless_any_positive": ["info:k1"]}],
    )
    total, _ = score(engine, {f"k{i}": term[1] for i, term in enumerate(terms)})
    assert total <= engine.ceiling + 1e-9


@pytest.mark.parametrize("name", template_files())
def test_a_batch_scores_the_same_on_numpy_and_in_compiled_code(name):
    engine, rng = RewardEngine(resolve_reward_spec(name)), np.random.default_rng(0)
    info, previous = ({k: rng.integers(0, 4, (20, 3)) / 2 for k in engine.signals} for _ in "ab")
    ended = np.zeros((20, 3), bool)
    step = RewardStep(np.zeros((20, 3)), ended, ended, info, previous)
    total, contributions = engine.score(np, step)
    compiled_total, compiled = jax.jit(lambda step: engine.score(jnp, step))(step)
    assert total.std() > 0
    np.testing.assert_allclose(compiled, contributions, atol=1e-6)
    np.testing.assert_allclose(compiled_total, sum(contributions), atol=1e-6)
