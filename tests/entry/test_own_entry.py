"""An agent from a compiled configuration, and the bundle of a module that was given as `model=`."""

import numpy as np
import pytest
import torch
from main_configs import pair, pipeline

from sealegs import export_bundle, load_agent, load_bundle
from sealegs.config import compile_config
from sealegs.entry import DDPContext, create_agent, create_env, module_data
from sealegs.errors import InputError
from sealegs.trust import only_allowing


def test_the_agent_learns_as_the_pipeline_does_and_its_rate_runs_out():
    learn = {"lr_scheduler": {"epoch_num": 4, "min_lr_lambda": 0}, "epoch_per_collect": 2}
    cfg = compile_config(
        pair("cartpole", "ppo", env={"collector_env_num": 1}, learner=learn), seed=3
    )
    agent, env, weights = create_agent(cfg), create_env(cfg), []
    for _ in range(10):
        weights.append(agent.learn(env, 16).learner.params["weights"]["actor"]["layers"][0]["bias"])
    assert [np.array_equal(x, weights[-1]) for x in weights[2:4]] == [False, True]
    assert pipeline(cfg).result.updates["value_loss"][-1] == pytest.approx(
        agent.metrics["value_loss"]
    )
    assert load_agent(agent.save("agent")).steps == 160


def test_an_environment_of_ones_own_needs_no_type():
    env = create_env(pair("pendulum"))
    policy = {"type": "sac", "random_collect_size": 0, "batch_size": 4, "learning_rate_q": 1e-3}
    agent = create_agent({"policy": policy, "buffer": {"replay_buffer_size": 32}}, env)
    assert np.isfinite(agent.learn(env, 8).metrics["critic_loss"])
    with pytest.raises(InputError, match="obs_shape: is 5"):
        create_agent({"policy": policy | {"model": {"obs_shape": 5}}}, env)


class Model(torch.nn.Module):
    def __init__(self, width, activation=torch.nn.functional.silu):
        super().__init__()
        self.sizes, self.activation = {"width": width, "limit": float("inf")}, activation
        self.body = torch.nn.Sequential(torch.nn.Linear(4, width), torch.nn.LayerNorm(width))
        self.same, self.head = self.body[1], torch.nn.Linear(width, 2)
        self.register_buffer("scale", torch.rand(4))
        self.shift = torch.nn.Parameter(torch.rand(4), requires_grad=False)

    def forward(self, x):
        hidden = self.same(self.activation(self.body(x * self.scale + self.shift)))
        return {"logit": self.head(hidden.reshape(-1, self.sizes["width"]))}


def test_a_run_with_a_module_exports():
    trained = pipeline(pair(max_env_step=32), model=(model := Model(6)))
    export_bundle("exp", "bundle")
    with pytest.raises(InputError, match="allow"):
        load_bundle("bundle")
    bundle = load_bundle("bundle", allow=[__name__, "torch.nn.functional"])
    observations = np.random.default_rng(0).uniform(-0.4, 0.4, (40, 4)).astype(np.float32)
    expected = model(torch.tensor(observations))["logit"]
    rebuilt = bundle.policy.network.actor(np, bundle.params["weights"], observations)
    np.testing.assert_allclose(rebuilt, expected.detach(), atol=1e-6)
    assert list(map(bundle.act, observations)) == list(map(trained.act, observations))


def test_only_pytorchs_layers_are_built_without_permission():
    with only_allowing([]):
        layers = module_data.build(module_data.describe(torch.nn.Sequential(torch.nn.ReLU())))
        assert layers(torch.tensor([-1.0, 2])).tolist() == [0, 2]
        with pytest.raises(InputError, match="allow"):
            module_data.build(module_data.describe(Model(2)))
    with pytest.raises(module_data.UndescribableError):
        module_data.describe(Model(2, lambda x: x))


def test_a_launch_of_several_processes_is_refused(monkeypatch):
    with DDPContext():
        monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="Start the file with python"), DDPContext():
        pass
