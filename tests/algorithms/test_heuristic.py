import jax.numpy as jnp
import numpy as np
import pytest
from experiments import experiment, train

from sealegs.algorithms.heuristic.rules import SCORES, rule_params
from sealegs.algorithms.heuristic.settings import HeuristicSettings
from sealegs.envs.operations.inbound import Inbound
from sealegs.envs.operations.outbound import Outbound
from sealegs.errors import InputError

GUARDED = {"guards": [40, 10, 30]}


def choice(world, seen, forbidden=("repair", "defer"), **settings):
    """The rule's action where the fields are `seen` or else 0, with some kinds of action masked."""
    blank = {name: [0] * field.size for name, field in world.fields.fields.items()}
    values = {name: jnp.array(value) for name, value in (blank | seen).items()}
    observation = np.asarray(world.fields.write(**values))
    params = rule_params(HeuristicSettings(**settings))
    scores = SCORES[world.__name__.lower()](np, params, observation)
    masked = [name.startswith(forbidden) for name in world.action_names]
    return world.action_names[np.where(masked, -np.inf, scores).argmax()]


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("longest_queue", "pick_medium"),
        ("earliest_deadline", "pack"),
        ("shortest_job", "ship"),
        ("severity_first", "repair_tms"),
        ("idle", "wait"),
    ],
)
def test_each_rule_sends_the_outbound_crew_to_its_own_place(rule, action):
    seen = {"queues": [30, 15, 8], "due_soon": 10, "service_load": [0, 10, 20, 0, 0], **GUARDED}
    assert choice(Outbound, seen, forbidden=(), rule=rule) == action


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("longest_queue", "dock_standard_failover"),
        ("earliest_deadline", "dock_express_failover"),
        ("shortest_job", "dock_critical_failover"),
        ("severity_first", "dock_critical_failover"),
        ("idle", "wait"),
    ],
)
def test_each_rule_docks_its_own_inbound_delivery(rule, action):
    seen = {"waiting": [3, 1, 1], "head_steps_left": [9, 2, 4], "head_pallets": [10, 16, 6]}
    assert choice(Inbound, seen, rule=rule, guard="failover", expedite_above=5) == action


@pytest.mark.parametrize(
    ("seen", "settings", "action"),
    [
        ({}, {"pick_for": "long"}, "pick_long"),
        ({}, {"guard_below": 0.9}, "guard_reconciliation"),
        ({}, {"guard_below": 0.9, "guard": "failover"}, "guard_failover"),
        ({}, {"guard_below": 0.9, "guard": "none"}, "pick_medium"),
        ({"service_load": [0, 60, 0, 0, 0]}, {}, "repair_wms"),
        ({"service_load": [0, 60, 0, 0, 0]}, {"repair_above": 1}, "pick_medium"),
        (
            {"service_load": [5, 0, 0, 0, 0], "oldest_ticket_age": [10, 0, 0, 0, 0]},
            {},
            "repair_erp",
        ),
    ],
)
def test_the_outbound_settings_act(seen, settings, action):
    seen = {"queues": [30, 0, 0], **GUARDED, **seen}
    assert choice(Outbound, seen, forbidden=(), **settings) == action


def test_inbound_expedites_a_backlog_and_defers_what_it_cannot_dock():
    seen = {"waiting": [0, 3, 0], "head_steps_left": [0, 1, 0], **GUARDED}
    assert choice(Inbound, seen, expedite_above=3) == "dock_express_reconciliation"
    assert choice(Inbound, seen, expedite_above=2) == "dock_express_expedited"
    assert choice(Inbound, seen, forbidden=("dock",)) == "defer_express"


def test_inbound_can_put_a_ready_dock_before_the_rule():
    seen = {"waiting": [1, 0, 1], "ready_docks": [1, 0, 0]}
    rule = {"rule": "severity_first", "guard": "none"}
    assert choice(Inbound, seen, **rule) == "dock_critical_expedited"
    assert choice(Inbound, seen, **rule, avoid_changeovers=True) == "dock_standard_expedited"


def rules_in(world, wrappers=(), **params):
    env = {"id": f"sealegs/{world}-v0", "wrappers": list(wrappers)}
    algorithm = {"name": "heuristic", "params": params}
    return experiment(env, None, algorithm, steps=1024, trace={"info_keys": ["invalid_action"]})


@pytest.mark.parametrize("world", ["Outbound", "Inbound"])
def test_a_rule_keeps_to_the_mask_and_acts_alike_compiled_and_through_the_face(world):
    compiled = train(rules_in(world)).trace
    stepped = train(rules_in(world, ["FlattenObservation"])).trace
    assert compiled["action"].to_list() == stepped["action"].to_list()
    assert compiled["action"].n_unique() > 5
    assert compiled["info"].struct["invalid_action"].sum() == 0


def test_what_the_rules_cannot_read_is_refused():
    with pytest.raises(InputError, match=r"rules for sealegs/Outbound-v0 .* use random"):
        train(experiment("CartPole-v1", algorithm={"name": "heuristic"}))
    stacked = {"id": "FrameStackObservation", "kwargs": {"stack_size": 2}}
    for wrapper in (stacked, "NormalizeObservation"):
        with pytest.raises(InputError, match="remove the wrapper"):
            train(rules_in("Inbound", [wrapper]))
