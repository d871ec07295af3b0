import subprocess
import sys

import numpy as np
import pytest
import torch
from experiments import StopAt, assert_same_run, experiment, regime, train

import sealegs
from sealegs.errors import InputError

FACTORIES = [
    "torch_networks:ActorCritic",
    "torch_networks:actor_alone",
    "jax_networks:Linen",
    "jax_networks:NNX",
    "jax_networks:Equinox",
]


def ppo(factory, seed=0, **kwargs):
    params = {"learning_rate": 0.03, "seed": seed, "diagnostics_every_steps": None}
    return {"name": "ppo", "params": params, "policy": {"id": factory, "kwargs": kwargs}}


def initial_weights(factory, seed):
    with sealegs.Trainer(experiment(algorithm=ppo(factory, seed))) as trainer:
        weights = trainer.agent.state.params["weights"]["module"]
    return np.concatenate(list(weights.values()), None)


@pytest.mark.parametrize("factory", FACTORIES)
def test_ppo_trains_it_and_it_resumes_exactly(tmp_path, factory):
    document = experiment("worlds:Switchboard", algorithm=ppo(factory), steps=1024)
    rewards = train(document, tmp_path / "whole").trace["reward"]
    assert rewards[:64].mean() < 0.8 < 0.9 < rewards[-256:].mean()
    train(document, tmp_path / "cut", hooks=[StopAt(333)])
    train(document, tmp_path / "cut")
    assert_same_run(tmp_path / "whole/run", tmp_path / "cut/run")


def test_a_torch_module_takes_the_methods_and_acts_inside_a_compiled_environment(tmp_path):
    algorithm = ppo(FACTORIES[0])
    methods = [{"name": "ewc", "samples": 8}, "replay", "l2_init", "weight_decay", "shrink_perturb"]
    algorithm["params"]["methods"] = [*methods, {"name": "reset", "every_steps": 192}]
    regimes = [regime("a", 64), regime("b", level=2.0)]
    document = experiment("compiled_worlds:Hoarder", {}, algorithm, steps=256, regimes=regimes)
    updates = train(document, tmp_path / "whole").updates
    assert min(updates[f"{name}_loss"].max() for name in ("ewc", "l2_init")) > 0
    train(document, tmp_path / "cut", hooks=[StopAt(100)])
    train(document, tmp_path / "cut")
    assert_same_run(tmp_path / "whole/run", tmp_path / "cut/run")


@pytest.mark.parametrize("factory", [FACTORIES[0], *FACTORIES[2:]])
def test_the_backends_seed_draws_its_weights(factory):
    first, second = (initial_weights(factory, seed) for seed in (1, 2))
    assert not np.array_equal(first, second)


def test_torch_is_left_as_it_was_found():
    before = torch.get_rng_state(), torch.get_num_threads()
    train(experiment(algorithm=ppo(FACTORIES[0])))
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


def test_a_factory_may_return_our_own_network():
    with sealegs.Trainer(experiment(algorithm=ppo("jax_networks:ours", width=5))) as trainer:
        assert trainer.agent.state.params["weights"]["shared"]["layers"][0]["weight"].shape == (
            2,
            5,
        )


def test_naming_a_torch_policy_imports_nothing(command_environment):
    program = (
        "import sys\nfrom sealegs.training.setup.resolve import compile_experiment\n"
        f"compile_experiment({experiment(algorithm=ppo(FACTORIES[0]))})\n"
        "assert not {'torch', 'torch_networks', 'jax'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], env=command_environment, check=True)


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("dropout", "its layer 1 is active dropout"),
        ("batch_norm", "its layer 1 uses batch statistics"),
        ("hidden_dropout", "two answers for one input"),
        ("hidden_batch_statistics", "depends on the rest of the batch"),
        ("softmax", "Drop the softmax"),
        ("wrong_outputs", r"returned \[7, 3\]. It must return logits or means of shape \[7, 2\]"),
        ("wide_values", r"returned \[7, 2\] and \[7, 2\]"),
        ("distribution", "returned Categorical"),
        ("wrong_inputs", r"batch of shape \[rows, 2\], it raised RuntimeError"),
        ("double", "weight is torch.float64"),
        ("frozen", "no weights to train"),
        ("detached", "no gradient reaches"),
        ("unseeded_weights", "bias starts differently each time"),
        ("unseeded_constant", "two different functions"),
        ("no_module", "returned a str"),
    ],
)
def test_a_faulty_torch_module_is_named_before_training(fault, problem):
    with pytest.raises(InputError, match=f"algorithm.policy.id: .*{problem}"):
        sealegs.Trainer(experiment(algorithm=ppo("torch_networks:faulty", fault=fault)))


def test_dropout_that_is_off_is_accepted():
    algorithm = ppo("torch_networks:faulty", fault="resting_dropout")
    assert train(experiment(algorithm=algorithm)).status == "finished"


@pytest.mark.parametrize("factory", FACTORIES[2:])
@pytest.mark.parametrize(
    ("fault", "problem"), [("dropout", "is active dropout"), ("batch_norm", "uses batch stat")]
)
def test_an_unfit_jax_layer_is_named_before_training(factory, fault, problem):
    with pytest.raises(InputError, match=rf"its layer \w+ {problem}"):
        sealegs.Trainer(experiment(algorithm=ppo(factory, fault=fault)))
