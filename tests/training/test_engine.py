"""What both ways of collecting promise: exact shifts, masks, seeds and clean failures."""

import json

import jax
import numpy as np
import polars as pl
import pytest
from experiments import RANDOM, SMALL_PPO, experiment, regime, trace_bytes, train

import sealegs
from sealegs.errors import InputError, RunError, SealegsWarning

BOTH = pytest.mark.parametrize("module", ["worlds", "compiled_worlds"])


@BOTH
@pytest.mark.parametrize("copies", [1, 2])
def test_an_axis_changes_on_its_exact_step_and_an_omitted_one_goes_back(module, copies):
    regimes = [regime("a", 10, level=2.0), regime("b", 90), regime("c", alias_of="a")]
    document = experiment(f"{module}:Gauge", regimes=regimes, rollout={"num_envs": copies})
    trace = train(document).trace
    assert trace["reward"].to_list() == [2] * 10 + [1] * 90 + [2] * 28
    assert trace["regime_id"].to_list() == ["a"] * 10 + ["b"] * 90 + ["c"] * 28
    assert trace["regime_origin"].to_list() == [None] * 100 + ["a"] * 28
    assert not (trace["terminated"] | trace["truncated"]).any()


@BOTH
def test_a_partial_last_window_is_traced_and_not_learnt(module):
    result = train(experiment(f"{module}:Gauge", {"length": 30}, SMALL_PPO, steps=150))
    assert result.trace["step"].to_list() == list(range(150))
    assert result.trace["episode"].to_list() == [step // 30 for step in range(150)]
    assert result.updates["step"].to_list() == [64, 128]


@BOTH
def test_an_environments_own_label_wins(module):
    document = experiment(f"{module}:SelfLabelling", regimes=[regime("planned")], steps=20)
    labels = train(document).trace["regime_id"].to_list()
    assert labels[:9] == ["calm"] * 9
    assert {*labels[11:]} == {"again" if module == "worlds" else "storm"}


@pytest.mark.parametrize("algorithm", [RANDOM, SMALL_PPO], ids=["random", "ppo"])
@pytest.mark.parametrize("convention", ["info", "observation", "method", "compiled"])
def test_no_masked_action_is_taken_even_under_a_permutation(convention, algorithm):
    env = ("worlds:Gate", {"convention": convention})
    env = ("compiled_worlds:Gate", {}) if convention == "compiled" else env
    regimes = [regime("a", 50), regime("b", action_permutation=[2, 0, 3, 1])]
    assert train(experiment(*env, algorithm, regimes=regimes)).trace["reward"].min() == 1


@pytest.mark.parametrize(
    ("env", "kwargs", "message"),
    [
        ("worlds:Faulty", {"fault": "reward"}, "step 70: the reward is NaN"),
        ("worlds:Faulty", {"fault": "observation"}, "step 70: .*observation that is NaN"),
        ("worlds:Faulty", {"fault": "raise"}, r"step 70: .*no stock \(at .*worlds\.py:\d+\)"),
        ("compiled_worlds:Gauge", {"nan_at": 70}, "step 70: the reward is NaN"),
        ("worlds:Gate", {"convention": "info", "closes_at": 71}, "step 70: .*allows no action"),
        ("compiled_worlds:Gate", {"closes_at": 70}, "step 70: .*allows no action"),
    ],
)
def test_a_fault_stops_the_run_with_its_step_and_keeps_the_trace(env, kwargs, message, tmp_path):
    kwargs = {**kwargs, "at": 70} if env == "worlds:Faulty" else kwargs
    with pytest.raises(RunError, match=message):
        train(experiment(env, kwargs, SMALL_PPO, steps=640), tmp_path)
    assert pl.read_ndjson(tmp_path / "run/traces.jsonl")["step"].to_list() == list(range(70))
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["status"], summary["error"][:8]) == ("failed", "step 70:")


def test_a_learner_that_diverges_stops_the_run():
    with pytest.raises(RunError, match="step 128: the learner's weights became NaN"):
        train(experiment("worlds:Faulty", {"fault": "huge", "at": 70}, SMALL_PPO, steps=640))


@pytest.mark.parametrize("env", ["CartPole-v1", "gymnax/CartPole-v1"])
def test_each_seed_reaches_its_own_part(env, tmp_path):
    def outcome(name, seed, params):
        algorithm = {"name": "ppo", "params": SMALL_PPO["params"] | params}
        document = experiment(env, None, algorithm, steps=256, run={"seed": seed})
        with sealegs.Trainer(document) as trainer:
            weights = np.concatenate(jax.tree.leaves(trainer.agent.state.params), None).tobytes()
        return weights, train(document, tmp_path / name).trace["episode"].to_list()

    first, again = outcome("first", 1, {}), outcome("again", 1, {})
    assert trace_bytes(tmp_path / "first/run") == trace_bytes(tmp_path / "again/run")
    assert first == again
    other_world, other_learner = outcome("world", 2, {}), outcome("learner", 1, {"seed": 1})
    assert other_world[0] == first[0]
    assert other_world[1] != first[1]
    assert other_learner[0] != first[0]


def test_copies_of_neighbouring_runs_share_no_world():
    draws = [
        train(
            experiment("worlds:Dice", rollout={"num_envs": 4}, steps=4, run={"seed": seed})
        ).trace["reward"]
        for seed in (0, 1)
    ]
    assert pl.concat(draws).n_unique() == 8


@pytest.mark.parametrize("actions", ["discrete", "box", "multi"])
def test_the_trace_holds_the_action_that_the_environment_received(actions):
    trace = train(experiment("worlds:Echo", {"actions": actions}, SMALL_PPO)).trace
    sent = trace["action"] if actions == "discrete" else trace["action"].list.first()
    assert sent.to_list() == pytest.approx(trace["reward"].to_list())
    assert sent.n_unique() > 1


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (experiment("CartPol-v1"), r"env\.id: unknown environment .*'CartPole-v1'"),
        (experiment("gymnax/Nope-v1"), "Nope-v1"),
        (experiment("absent_module:make"), r"env\.id: cannot load .*--plugin"),
        (experiment("builtins:list"), "where a gymnasium.Env"),
        (experiment("worlds:Gauge", {"lenght": 3}), r"env\.kwargs\.lenght: .*'length'"),
        (experiment("CartPole-v1", {"gravity": 3}), r"env\.kwargs\.gravity: unknown argument"),
        (experiment("worlds:Echo", {"actions": "text"}), r"env\.id: .*Text"),
        (experiment("CartPole-v1", regimes=[regime("a", gravty=1)]), r"0\.gravty: .*'gravity'"),
        (experiment("CartPole-v1", regimes=[regime("a", length=-1)]), r"0\.length: .*-1"),
        (experiment("CartPole-v1", regimes=[regime("a", total_mass=1)]), "set those"),
        (experiment("Pendulum-v1", regimes=[regime("a", gravity=1)]), "called 'g' here"),
        (experiment("Acrobot-v1", regimes=[regime("a", LINK_LENGTH_2=2)]), "only affects drawing"),
    ],
)
def test_what_cannot_be_built_is_refused_before_anything_is_written(document, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(document, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_schedule_that_drives_nothing_is_marked_labels_only(tmp_path):
    document = experiment(regimes=[regime("a", 64, weather=1), regime("b", weather=2)])
    with pytest.warns(SealegsWarning) as caught:
        result = train(document, tmp_path)
    assert "nothing reads the axes weather" in str(caught[0].message)
    header = json.loads(result.paths.trace.read_text().partition("\n")[0])["run"]
    assert (header["labels_only"], header["unread_axes"]) == (True, ["weather"])


def test_the_library_writes_nothing_unless_it_is_told_where(tmp_path):
    assert train(experiment()).paths is None
    assert not list(tmp_path.iterdir())
