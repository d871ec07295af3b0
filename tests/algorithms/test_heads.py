"""What a sequence of tasks needs: a head for each, and a restart that keeps the networks."""

import numpy as np
import onnxruntime
import pytest
from by_hand import agent_for, drive
from experiments import experiment, regime, train
from recall import Cue

import sealegs
from sealegs.errors import InputError
from sealegs.trees.named import named_leaves

SMALL = {"hidden_sizes": [8], "head_per_regime": True, "learning_rate": 0.01}
OFF_POLICY = SMALL | {"warmup_steps": 64, "buffer_steps": 256, "gradient_steps": 4}
BACKENDS = {"ppo": SMALL, "dqn": OFF_POLICY | {"shared_sizes": [8]}, "sac": OFF_POLICY}


@pytest.mark.parametrize("name", BACKENDS)
def test_only_the_present_regimes_head_learns_and_no_hidden_layer_reads_the_regime(name):
    env = Cue(box=name == "sac")
    env.info = lambda: {"regime": "b"}
    agent = agent_for(env, name, regimes=["a", "b", "c"], **BACKENDS[name])
    before = named_leaves(agent.state.params["weights"])
    after = named_leaves(drive(agent, env, 128)[1].state.params["weights"])
    assert before[f"{'shared' if name == 'dqn' else 'actor'}/layers/0/weight"].shape == (2, 8)
    heads = [key for key in before if key.endswith("layers/1/bias")]
    assert len(heads) == (3 if name == "sac" else 2)
    for key in heads:
        assert (before[key] != after[key]).reshape(3, -1).any(1).tolist() == [False, True, False]


def test_heads_learn_opposite_answers_are_privileged_and_export():
    cycle = [regime("a", 64), regime("b", 64, action_permutation=[2, 1, 0])]
    schedule = {"shift_mode": "cyclic", "regimes": cycle}
    algorithm = {"name": "ppo", "params": SMALL}
    result = train(
        experiment("recall:Cue", {"delay": 0}, algorithm, steps=1024, regimes=schedule), "out"
    )
    assert result.summary["grants"] == ["labels"]
    policy = sealegs.load_bundle(sealegs.export_bundle("out/run", "bundle", onnx=True))
    assert [policy.act([1, 0], regime=label) for label in "ab"] == [2, 0]
    given = {"observation": np.float32([[1, 0]] * 2), "mask": np.ones((2, 3), bool)}
    session = onnxruntime.InferenceSession("bundle/policy.onnx")
    assert session.run(["action"], given | {"regime": np.arange(2)})[0].tolist() == [2, 0]


def test_a_restart_can_keep_the_networks_and_the_methods():
    methods = [{"name": "reset", "every_steps": 128, "keep_weights": True}, "replay"]
    options = OFF_POLICY | {"head_per_regime": False}
    kept, plain = (
        drive(agent_for(Cue(box=True), "sac", methods=x, **options), Cue(box=True), 128)[1].state
        for x in (methods, methods[1:])
    )
    np.testing.assert_allclose(
        *(x.params["weights"]["actor"]["layers"][0]["weight"] for x in (kept, plain)), atol=1e-6
    )
    assert kept.memory["replay"].seen == 128
    assert (kept.buffer.cursor[1], kept.params["weights"]["log_alpha"]) == (0, 0)
    assert plain.buffer.cursor[1] == 128
    assert plain.params["weights"]["log_alpha"] != 0
    assert kept.opt_state["actor"].count == 0 < plain.opt_state["actor"].count


def test_sac_trains_a_critic_of_ones_own():
    options = OFF_POLICY | {"head_per_regime": False, "gradient_steps": 32, "gamma": 0}
    agent = agent_for(Cue(0, box=True), "sac", critic="recall:torch_critic", **options)
    first, second = (agent.state.params["weights"][x]["module"] for x in ("critic_1", "critic_2"))
    assert not np.allclose(first["0.weight"], second["0.weight"])
    policy = agent.learn(Cue(0, box=True), 512).policy()
    assert policy.act([-1, 0])[0] < -0.5 < 0.5 < policy.act([1, 0])[0]


def test_heads_need_the_built_in_network():
    with pytest.raises(InputError, match="use told_regime"):
        agent_for(Cue(), regimes=["a", "b"], policy="recall:torch_critic", **SMALL)
