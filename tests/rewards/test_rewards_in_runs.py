import json

import numpy as np
import pytest
from experiments import experiment, regime, train

from sealegs.errors import SealegsError
from sealegs.rewards import Component, register_component

each_engine = pytest.mark.parametrize("module", ["worlds", "compiled_worlds"])


class HoardGrowth(Component):
    def __init__(self, price=1.0):
        self.price, self.signals = price, {"hoard": "the size of the hoard"}

    def value(self, xp, step):
        return self.price * (step.info["hoard"] - step.previous["hoard"])


def scored_by(*components, gates=()):
    return {"spec": {"name": "mine", "components": list(components), "gates": list(gates)}}


def contributions(result):
    return result.trace["reward_components"].struct.unnest()


@each_engine
def test_the_trace_holds_each_contribution_their_sum_and_the_ceiling(module, tmp_path):
    reward = scored_by(
        {"type": "env_reward", "weight": 0.5, "clip": [-4, 2]},
        {"type": "termination", "weight": 5},
        gates=[{"component": "termination", "unless_any_positive": ["env_reward"]}],
    )
    regimes = [regime("rich", 6, level=3), regime("poor", level=-1)]
    document = experiment(f"{module}:Gauge", {"length": 4}, steps=8, regimes=regimes, reward=reward)
    result = train(document, tmp_path)
    assert contributions(result).to_dict(as_series=False) == {
        "env_reward": [1, 1, 1, 1, 1, 1, -0.5, -0.5],
        "termination": [0, 0, 0, -5, 0, 0, 0, 0],
    }
    assert result.trace["reward"].to_list() == [1, 1, 1, -4, 1, 1, -0.5, -0.5]
    header = json.loads(result.paths.trace.read_text().splitlines()[0])["run"]
    assert (header["reward_spec"], header["reward_ceiling"]) == ("mine", 1)


@each_engine
def test_without_a_reward_section_the_environment_scores_itself(module):
    trace = train(experiment(f"{module}:Gauge", steps=8)).trace
    assert trace["reward"].to_list() == [1] * 8
    assert "reward_components" not in trace.columns


@each_engine
def test_a_signal_that_info_lacks_is_an_error(module):
    needs = r"the component 'failure' of reward 'paper' needs info\['incident_severity'\]"
    with pytest.raises(SealegsError, match=needs):
        train(experiment(f"{module}:Gauge", reward={"spec": "paper"}))


@each_engine
def test_one_plugin_component_serves_both_kinds_of_environment(module):
    register_component("test_hoard_growth")(HoardGrowth)
    reward = scored_by({"type": "test_hoard_growth", "params": {"price": 2}})
    sections = {"reward": reward, "trace": {"info_keys": ["hoard"]}}
    trace = train(experiment(f"{module}:Hoarder", {"length": None}, **sections)).trace
    hoard = trace["info"].struct["hoard"].to_numpy()
    assert hoard.std() > 1
    np.testing.assert_allclose(trace["reward"], 2 * np.diff(hoard, prepend=hoard[0]), atol=1e-5)


def test_an_operations_world_scores_alike_compiled_and_through_its_face():
    document = experiment("sealegs/Outbound-v0", steps=512, reward={"spec": "eval8"})
    compiled = contributions(train(document))
    document["env"]["wrappers"] = ["FlattenObservation"]
    stepped = contributions(train(document))
    assert compiled.columns == stepped.columns
    assert [column.name for column in compiled if column.std() > 0] == compiled.columns
    assert compiled.width == 7
    np.testing.assert_allclose(compiled, stepped, atol=1e-6)
