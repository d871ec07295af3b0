"""The contract for the four documents: experiments, sweeps, schedules and reward specifications."""

import json
from pathlib import Path

import numpy as np
import pytest
from experiments import SMALL_PPO, experiment, regime, train

from sealegs.config import ExperimentConfig, ScheduleConfig, SweepConfig
from sealegs.config.python.defaults import merge
from sealegs.config.registry import BACKENDS, PROVIDERS
from sealegs.config.schemas.reward import RewardSpec
from sealegs.config.schemas.schedule import KNOWN_AXES
from sealegs.errors import InputError, SealegsWarning
from sealegs.regimes.regime import mix
from sealegs.regimes.scheduled import Timeline
from sealegs.rewards import RewardEngine, RewardStep, resolve_reward_spec
from sealegs.rewards.specs import template_files
from sealegs.sweeps.running import run

LEAST = {"env": {"id": "CartPole-v1"}, "algorithm": {"name": "ppo"}}
SCHEDULE = {"regimes": [{"regime_id": "a"}]}
REWARD = {"name": "mine", "components": [{"type": "env_reward"}]}
TYPO = {"tpyo": 1}


def scheduled(schedule):
    return {"regime": {"provider": "scheduled", "params": {"schedule": schedule}}}


def from_file(model, data):
    Path("document.yaml").write_text(json.dumps(data))
    return model.from_yaml_file("document.yaml")


LOADERS = pytest.mark.parametrize(
    "load", [lambda model, data: model.from_dict(data), from_file], ids=["dict", "file"]
)
BAD_SCHEDULES = [SCHEDULE | TYPO, {"generate": {"axes": {"x": TYPO}}}, SCHEDULE | {"shuffle": TYPO}]
BAD_REWARDS = [
    REWARD | TYPO,
    REWARD | {"components": [{"type": "env_reward", **TYPO}]},
    REWARD | {"gates": [{"component": "env_reward", **TYPO}]},
]
BAD_EXPERIMENTS = [
    TYPO,
    *({name: TYPO} for name in ("env", "algorithm", "rollout", "regime", "run", "reward")),
    {"algorithm": {"policy": {"id": "a:b", **TYPO}}},
    *({"reward": {"spec": spec}} for spec in BAD_REWARDS),
    *map(scheduled, BAD_SCHEDULES),
]


@LOADERS
@pytest.mark.parametrize(
    ("model", "data"),
    [
        *((ExperimentConfig, merge(LEAST, x)) for x in BAD_EXPERIMENTS),
        *((RewardSpec, x) for x in BAD_REWARDS),
        *((ScheduleConfig, x) for x in BAD_SCHEDULES),
        (SweepConfig, {"base": LEAST, **TYPO}),
    ],
)
def test_an_unknown_key_fails_at_load(load, model, data):
    with pytest.raises(InputError, match="tpyo: unknown key"):
        load(model, data)


@LOADERS
@pytest.mark.parametrize("wrong", BAD_EXPERIMENTS[::3])
def test_an_unknown_key_in_a_sweeps_base_fails_at_load(load, wrong):
    with pytest.raises(InputError, match="tpyo: unknown key"):
        load(SweepConfig, {"base": merge(LEAST, wrong)})


def test_kwargs_params_and_axes_are_free_form():
    free = {"anything": {"at": ["all", 1]}}
    sections = {
        "env": {"kwargs": free},
        "algorithm": {"params": free, "policy": {"id": "not_installed:factory", "kwargs": free}},
        "reward": {"spec": REWARD | {"components": [{"type": "unregistered", "params": free}]}},
        **scheduled({"regimes": [{"regime_id": "a", **free}]}),
    }
    config = ExperimentConfig.from_dict(merge(LEAST, sections))
    assert config.env.kwargs == config.algorithm.params == config.algorithm.policy.kwargs == free
    assert ScheduleConfig.from_dict(config.regime.params.schedule).regimes[0].axes == free


def test_the_defaults_of_each_document():
    expected = {
        "env": {"kwargs": {}},
        "algorithm": {"params": {}, "policy": None},
        "rollout": {"window_steps": 64, "total_steps": 1024, "auto_reset": False},
        "regime": {"provider": "constant", "params": {}},
        "run": {"name": "run", "algorithm_id": "ppo"}
        | dict.fromkeys(["seed", "task", "policy_id", "output_dir", "trace_path"]),
        "reward": None,
    }
    found = ExperimentConfig.from_dict(LEAST).to_dict()
    assert merge(found, expected) == found
    sweep = SweepConfig.from_dict({"base": LEAST})
    assert (sweep.seeds, sweep.output_dir, len(sweep.expand())) == ([0], None, 1)
    schedule, reward = ScheduleConfig.from_dict(SCHEDULE), RewardSpec.from_dict(REWARD)
    assert (schedule.shift_mode, schedule.drift_window) == ("abrupt", 50)
    assert (reward.aggregation, reward.gates, reward.components[0].params) == (
        "weighted_sum",
        [],
        {},
    )


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (ExperimentConfig, {"algorithm": {"name": "ppo"}}, "env: is required"),
        (ExperimentConfig, {"env": {"id": "a"}}, "algorithm: is required"),
        (ExperimentConfig, LEAST | {"env": {}}, "id"),
        (ExperimentConfig, LEAST | {"algorithm": {"name": "pop"}}, "unknown algorithm 'pop'"),
        (ExperimentConfig, merge(LEAST, {"algorithm": {"policy": {}}}), "id: is required"),
        (ExperimentConfig, LEAST | {"rollout": {"window_steps": 0}}, "window_steps"),
        (ExperimentConfig, LEAST | {"rollout": {"total_steps": 0}}, "total_steps"),
        (ExperimentConfig, LEAST | {"reward": {}}, "spec: is required"),
        (ExperimentConfig, LEAST | scheduled({"regimes": [{"axes": {}}]}), "nested under axes"),
        (SweepConfig, {}, "base: is required"),
        (ScheduleConfig, {}, "regimes: is required"),
        (ScheduleConfig, {"regimes": [{}]}, "regime_id: is required"),
        (ScheduleConfig, {"regimes": [regime("a"), regime("b")]}, "duration_steps: is required"),
        (ScheduleConfig, {"regimes": [regime("a", axes={})]}, "nested under axes"),
        (ScheduleConfig, SCHEDULE | {"shift_mode": "slow"}, "shift_mode"),
        (ScheduleConfig, SCHEDULE | {"drift_window": 0}, "drift_window"),
        (RewardSpec, {"components": REWARD["components"]}, "name: is required"),
        (RewardSpec, {"name": "mine"}, "components: is required"),
        (RewardSpec, REWARD | {"components": [{}]}, "type: is required"),
        (RewardSpec, REWARD | {"gates": [{}]}, "component: is required"),
        (RewardSpec, REWARD | {"aggregation": "max"}, "weighted_sum"),
    ],
)
def test_what_is_required_or_bounded(model, data, message):
    with pytest.raises(InputError, match=message):
        model.from_dict(data)


def test_the_registered_names():
    assert {"discrete_hill_climbing", "ppo", "ppo_ewc", "ppo_lcm"} <= BACKENDS.entries().keys()
    assert {"constant", "scheduled"} <= PROVIDERS.entries().keys()
    assert template_files().keys() == {"paper", "experiment", "eval8", "verification_progress"}
    assert all(resolve_reward_spec(name).name == name for name in template_files())


def test_ppo_ewc_is_plain_ppo_under_the_constant_provider():
    plain, control = (
        train(experiment("CartPole-v1", algorithm=SMALL_PPO | {"name": name}))
        for name in ("ppo", "ppo_ewc")
    )
    assert control.trace.drop("run", strict=False).equals(plain.trace.drop("run", strict=False))
    assert control.updates["ewc_boundaries"].to_list() == [0, 0]


def test_a_window_ends_nothing_and_only_auto_reset_starts_an_episode():
    trace = train(experiment(kwargs={"length": 100})).trace
    assert trace["episode"].to_list() == [0] * 100 + [1] * 28
    with pytest.raises(Exception, match="auto_reset"):
        train(experiment(kwargs={"length": 100}, rollout={"auto_reset": False}))


def test_the_run_section_names_and_places_the_trace():
    labels = {"name": "mine", "task": "t", "policy_id": "p"}
    train(experiment(steps=4, run=labels), "out")
    first = json.loads(Path("out/mine/traces.jsonl").read_text().splitlines()[0])
    assert first["run_id"] == "mine"
    assert (labels | {"seed": 0, "algorithm_id": "random"}).items() <= first["run"].items()
    train(experiment(steps=4, run={"trace_path": "exact/rows.jsonl"}), "unused")
    assert (Path("exact/rows.jsonl").exists(), Path("unused").exists()) == (True, False)


def test_the_seed_reaches_the_environment_and_nothing_else():
    one, other = (train(experiment("CartPole-v1", run={"seed": seed})).trace for seed in (1, 2))
    assert one["action"].equals(other["action"])
    assert not one["episode"].equals(other["episode"])


def labelling_env():
    from worlds import Gauge

    env = Gauge()
    env._info = lambda: {"regime": "its own"}
    return env


@pytest.mark.filterwarnings("ignore::sealegs.errors.SealegsWarning")
def test_an_environments_own_label_wins():
    result = train(experiment(f"{__name__}:labelling_env", regimes=[regime("scheduled")]))
    assert set(result.trace["regime_id"]) == {"its own"}


def test_a_sweep_expands_by_family_task_and_seed():
    params = {"seed": "${seed}", "deep": [{"x": "${seed}", "y": "a ${seed}"}]}
    sweep = {
        "base": merge(LEAST, {"algorithm": {"params": {"gamma": 0.5}}}),
        "families": {"b": {"algorithm": {"params": params}}, "a": {}},
        "tasks": {"y": {"env": {"id": "Acrobot-v1"}}, "x": {}},
        "seeds": [2, 1],
        "output_dir": "out",
    }
    cells = SweepConfig.from_dict(sweep).expand()
    assert [x.run.name for x in cells] == [
        f"{f}-{t}-seed{s}" for f in "ba" for t in "yx" for s in "21"
    ]
    first, last = cells[0], cells[-1]
    assert (first.run.algorithm_id, first.run.task, first.run.output_dir) == ("b", "y", "out")
    assert (first.env.id, first.algorithm.name) == ("Acrobot-v1", "ppo")
    assert first.algorithm.params == {"seed": 2, "deep": [{"x": 2, "y": "a ${seed}"}]}
    assert (last.env.id, last.algorithm.params) == ("CartPole-v1", {"gamma": 0.5})
    for tasks, name in ((["t"], "a-t-seed0"), ([], "a-seed0")):
        (cell,) = SweepConfig.from_dict(
            {"base": LEAST, "families": {"a": {}}, "tasks": tasks}
        ).expand()
        assert cell.run.name == name


def test_a_sweep_runs_its_families_in_order():
    families = {
        name: {"env": {"kwargs": {"max_episode_steps": 5 + n}}} for n, name in enumerate("bca")
    }
    sweep = {"base": experiment("CartPole-v1", steps=8), "families": families, "seeds": [0, 1]}
    run(SweepConfig.from_dict(sweep | {"output_dir": "out"}), workers=1, report=False)
    traces = sorted(Path("out").glob("*/traces.jsonl"), key=lambda x: x.stat().st_mtime_ns)
    assert [x.parent.name for x in traces] == [f"{f}-seed{s}" for f in "bca" for s in "01"]


@pytest.mark.parametrize(
    ("mode", "labels", "levels", "kinds"),
    [
        ("abrupt", "aaaabbbb", [0, 0, 0, 0, 8, 8, 8, 8], "xxxxyyyy"),
        ("cyclic", "aaaabbaa", [0, 0, 0, 0, 8, 8, 0, 0], "xxxxyyxx"),
        ("linear_drift", "aaaabbbb", None, None),
    ],
)
def test_how_one_regime_gives_way_to_the_next(mode, labels, levels, kinds):
    entries = [regime("a", 4, level=0, kind="x"), regime("b", 2, level=8, kind="y")]
    timeline = Timeline(
        ScheduleConfig.from_dict({"regimes": entries, "shift_mode": mode, "drift_window": 2})
    )
    plan = timeline.plan(np.arange(8))
    axes = [mix(here.axes, there.axes, share) for here, there, share in map(plan.at, range(8))]
    found = [x["level"] for x in axes], "".join(x["kind"] for x in axes)
    assert "".join(timeline.regime_at(step).regime_id for step in range(8)) == labels
    if mode == "linear_drift":
        assert (found[0][:2], found[0][4], found[1]) == ([0, 0], 8, "xxxyyyyy")
        assert 0 < found[0][3] < 8
    else:
        assert found == (levels, kinds)


def test_a_schedule_in_a_file_with_an_alias_is_recorded_on_every_row():
    entries = [regime("a", 2, level=3.0), regime("b", 2, level=4.0), regime("c", alias_of="a")]
    Path("schedule.yaml").write_text(json.dumps({"regimes": entries}))
    trace = train(experiment(steps=6, **scheduled("schedule.yaml"))).trace
    assert trace["reward"].to_list() == [3, 3, 4, 4, 3, 3]
    assert trace["regime_origin"].to_list() == [None] * 4 + ["a"] * 2


@pytest.mark.filterwarnings("error::sealegs.errors.SealegsWarning")
def test_only_an_axis_near_a_known_name_warns():
    assert len(KNOWN_AXES) == 10
    ScheduleConfig.from_dict({"regimes": [regime("a", wind=1, **dict.fromkeys(KNOWN_AXES, 1))]})
    with pytest.warns(SealegsWarning, match="Did you mean 'ticket_arrival_rate'"):
        ScheduleConfig.from_dict({"regimes": [regime("a", tickt_arival_rate=1)]})


def test_a_reward_is_resolved_from_a_name_a_mapping_or_a_file_and_is_never_a_default():
    paper = resolve_reward_spec("paper").to_dict()
    Path("reward.json").write_text(json.dumps(paper))
    for spec in (paper, "reward.json", template_files()["paper"]):
        assert resolve_reward_spec(spec).to_dict() == paper
    doubled = REWARD | {"components": [{"type": "env_reward", "weight": 2}]}
    for sections, paid in (({}, 1), ({"reward": {"spec": doubled}}, 2)):
        assert set(train(experiment(steps=4, **sections)).trace["reward"]) == {paid}


def test_weights_clips_gates_and_the_ceiling():
    components = [
        {"type": "env_reward", "weight": 2, "clip": [-1, 3]},
        {"type": "info", "params": {"key": "work"}, "clip": [0, 1]},
    ]
    gates = [{"component": "env_reward", "unless_any_positive": ["info"]}]
    engine = RewardEngine(resolve_reward_spec(REWARD | {"components": components, "gates": gates}))
    steps = [RewardStep(5.0, False, False, {"work": x}, {"work": 0}) for x in (0.5, 0.0)]
    assert [engine.score(np, step)[0] for step in steps] == [6.5, 0]
    assert engine.ceiling == 7
    unknown = RewardSpec.from_dict(REWARD | {"components": [{"type": "unregistered"}]})
    with pytest.raises(InputError, match="unknown reward component"):
        RewardEngine(unknown)
