"""`Drive.run` audits every step that these tests take: see `operations_audit.audit`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from operations_audit import WORLDS, Drive, arbitrary_axes

from sealegs.envs.operations.conditions import FAILURE_TYPES, GUARDS
from sealegs.envs.operations.incidents import MAX_TICKETS
from sealegs.rewards import RewardEngine, RewardStep, resolve_reward_spec

each_world = pytest.mark.parametrize("name", WORLDS)


def follow_rules(name, **axes):
    drive = Drive(name)
    return drive.run(drive.policy(rule_following=1.0), **axes)


def paper_terms(columns):
    engine = RewardEngine(resolve_reward_spec("paper"))
    _, contributions = engine.score(np, RewardStep(columns["reward"], False, False, columns, {}))
    return np.mean(contributions, axis=1)


@each_world
@settings(max_examples=12)
@given(seed=st.integers(0, 2**31 - 1))
def test_no_work_ticket_or_money_appears_or_vanishes_under_any_policy(name, seed):
    drive, rng = Drive(name, seed), np.random.default_rng(seed)
    for _ in range(3):
        drive.run(drive.arbitrary_policy(rng), **arbitrary_axes(rng))


@pytest.mark.parametrize(("name", "room"), [("outbound", 40), ("inbound", 10)])
def test_what_overflows_is_counted_as_lost(name, room):
    drive = Drive(name)
    x = drive.run(drive.policy(), workforce_capacity=0)
    assert x["work_completed"].sum() == 0
    assert x["work_lost"].sum() == x["work_arrived"].sum() - room > 0
    raised = x["incidents_arrived"].sum() + x["incidents_cascaded"].sum()
    assert x["incidents_lost"].sum() == raised - MAX_TICKETS > 0
    assert x["newly_late"].sum() == x["late_backlog"][-1] == room


@each_world
def test_neglect_compounds_and_can_be_worked_off(name):
    drive, cared_for = Drive(name), follow_rules(name)
    neglected = drive.run(drive.policy())
    assert neglected["incidents_cascaded"].mean() > 0.15
    assert cared_for["incidents_cascaded"].mean() < 0.01
    assert neglected["checks_passed"][-100:].max() <= 0.375
    mended = drive.run(drive.policy(rule_following=1.0))
    assert mended["checks_passed"][:500].max() == 1
    assert mended["reward"][500:].mean() == pytest.approx(cared_for["reward"].mean(), abs=0.05)


@each_world
def test_two_policies_on_one_seed_meet_the_same_demand(name):
    idle, other_seed = Drive(name), Drive(name, seed=1)
    waited, worked = idle.run(idle.policy()), follow_rules(name)
    elsewhere = other_seed.run(other_seed.policy())
    for signal in ("work_arrived", "incidents_arrived"):
        np.testing.assert_array_equal(waited[signal], worked[signal])
        assert (waited[signal] != elsewhere[signal]).any()


@each_world
def test_actions_move_all_three_terms_of_the_paper_reward(name):
    idle, random = Drive(name), Drive(name)
    waited = paper_terms(idle.run(idle.policy()))
    guessed = paper_terms(random.run(random.policy(randomness=1.0)))
    assert (waited < guessed - 0.02).all()
    assert guessed.sum() < paper_terms(follow_rules(name)).sum()


@each_world
def test_a_masked_action_is_reported_and_does_what_waiting_does(name):
    stubborn, idle = Drive(name), Drive(name)
    repair = next(action for action in idle.world.action_names if action.startswith("repair"))
    x = stubborn.run(stubborn.policy(repair, obeys_mask=False), ticket_arrival_rate=0)
    waited = idle.run(idle.policy(), ticket_arrival_rate=0)
    assert x["invalid_action"].all()
    assert not waited["invalid_action"].any()
    np.testing.assert_array_equal(x["observation"], waited["observation"])
    np.testing.assert_array_equal(x["reward"], waited["reward"])


@pytest.mark.parametrize(
    ("name", "action"), [("outbound", "guard_{}"), ("inbound", "dock_standard_{}")]
)
@pytest.mark.parametrize("failure", FAILURE_TYPES)
def test_a_failure_type_has_its_severity_and_one_guard_that_stops_it(name, action, failure):
    severity, suited, _ = FAILURE_TYPES[failure]
    for guard in GUARDS:
        drive = Drive(name)
        axes = {
            "chaos_type_distribution": {failure: 1},
            "service_level_distribution": {"standard": 1},
        }
        x = drive.run(drive.policy(action.format(guard)), **axes)
        blocked = x["incidents_blocked"].sum() / x["incidents_arrived"].sum()
        assert blocked > 0.85 if guard == suited else blocked == 0
    severities = x["incident_severity"][x["incidents_cascaded"] == 0]
    assert severities.max() == pytest.approx(severity / 100)


def test_outbound_picks_fast_only_with_the_kit_for_the_size_of_its_orders():
    shipped = {}
    for size in ("short", "long"):
        drive = Drive("outbound")
        axes = {"job_duration_distribution": {"long": 1}, "ticket_arrival_rate": 0}
        shipped[size] = drive.run(drive.policy(f"pick_{size}"), **axes)["work_completed"].mean()
    assert shipped == pytest.approx({"short": 0.8 * 3.7, "long": 5}, rel=0.05)


def test_inbound_unloads_fast_under_the_guard_for_its_snags_or_when_expedited():
    axes = {
        "chaos_type_distribution": {"rate_limit": 1},
        "job_duration_distribution": {"long": 1},
        "ticket_arrival_rate": 0,
        "service_level_distribution": {"standard": 1},
        "demand_surge_multiplier": 3,
    }
    finished = {}
    for handling in ("failover", "validation", "expedited"):
        drive = Drive("inbound")
        x = drive.run(drive.policy(f"dock_standard_{handling}"), **axes)
        finished[handling] = x["work_completed"].mean()
    steps_at_a_dock = {"failover": 4, "validation": 10, "expedited": 3}
    assert finished == pytest.approx({k: 3 / n for k, n in steps_at_a_dock.items()}, rel=0.01)


def test_an_inbound_dock_loses_a_step_when_it_changes_lane():
    drive = Drive("inbound")
    axes = {"service_level_distribution": {"express": 1}, "demand_surge_multiplier": 4}
    x = drive.run(drive.policy("dock_express_expedited"), ticket_arrival_rate=0, **axes)
    docked = np.flatnonzero(x["action"])
    assert x["units_processed"][docked[0]] == 0
    assert x["units_processed"][docked[10:]].min() >= 6
    ready = drive.world.fields.read(x["observation"], "ready_docks")
    assert ready[0].tolist() == [3, 0, 0]
    assert ready[100:, 1].all()


def test_inbound_defers_a_delivery_once_and_so_it_is_late_later():
    first_late = []
    for actions in [(), ("defer_critical",)]:
        drive = Drive("inbound")
        x = drive.run(drive.policy(*actions), service_level_distribution={"critical": 1})
        first_late.append(np.flatnonzero(x["newly_late"])[0])
    assert 0 < np.count_nonzero(x["action"]) <= x["backlog"][-1]
    assert first_late[1] == first_late[0] + 12
