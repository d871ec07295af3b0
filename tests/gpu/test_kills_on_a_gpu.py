"""Killed and resumed on a GPU, a run gives the bytes of an unbroken one that compiled afresh."""

import json
from pathlib import Path

import pytest
from experiments import assert_same_run, experiment, regime
from killing import run_despite_kills

from sealegs.config.documents import read_document

PARAMS = Path(__file__).parents[1] / "training/kill_params"


def params(kind, name):
    file = PARAMS / f"{kind}.{name}.yaml"
    return read_document(file).data if file.exists() else {}


def backend(name, **changes):
    return {"name": name, "params": params("backend", name) | changes}


def with_methods(*names):
    return backend("ppo", methods=[{"name": name, **params("method", name)} for name in names])


def network(factory):
    return backend("ppo") | {"policy": {"id": f"jax_networks:{factory}"}}


DQN = backend("dqn", warmup_steps=64, buffer_steps=400, prioritized=True)
CARTPOLE, GYMNAX = ("CartPole-v1", {"length": 1.0}), ("gymnax/CartPole-v1", {"length": 1.0})
OURS = "compiled_worlds:Hoarder", {"level": -1.0}
INBOUND = "sealegs/Inbound-v0", {"ticket_arrival_rate": 0.6}
REVERSED = {"action_scale": -1.0}
CASES = {
    "ppo_lcm-gymnax": (GYMNAX, backend("ppo_lcm")),
    "ppo_lcm": (CARTPOLE, backend("ppo_lcm")),
    "ppo-operations": (INBOUND, backend("ppo")),
    "ppo-evaluated": (GYMNAX, backend("ppo")),
    "ppo_ewc": (CARTPOLE, backend("ppo_ewc")),
    "dqn": (CARTPOLE, DQN),
    "dqn-gymnax": (GYMNAX, DQN),
    "sac": (("Pendulum-v1", REVERSED), backend("sac")),
    "sac-gymnax": (("gymnax/Pendulum-v1", REVERSED), backend("sac")),
    "hill_climbing-ours": (OURS, backend("discrete_hill_climbing")),
    "random-ours": (OURS, backend("random")),
    "scripted-gymnax": (GYMNAX, backend("scripted")),
    "remembering-ours": (OURS, with_methods("ewc", "replay", "l2_init", "weight_decay", "freeze")),
    "plasticity": (CARTPOLE, with_methods("redo", "continual_backprop", "shrink_perturb", "reset")),
    "images": (("ordinary_worlds:Screen", {}), backend("ppo")),
    "images-flax": (("simulators:Camera", {}), network("Convolutional")),
    "nnx-gymnax": (GYMNAX, network("NNX")),
    "equinox": (CARTPOLE, network("Equinox")),
}


@pytest.mark.parametrize("name", CASES)
def test_it_resumes_to_the_same_bytes(name, device, run, tmp_path):
    (env, axes), algorithm = CASES[name]
    schedule = {"shift_mode": "cyclic", "regimes": [regime("a", 150), regime("b", 110, **axes)]}
    sections = {"checkpoint": {"every_steps": 50}, "run": {"device": device}}
    if name.endswith("evaluated"):
        sections["evaluation"] = {"episodes": 2}
    document = experiment(
        env, {}, algorithm, steps=600, regimes=(axes and schedule) or None, **sections
    )
    run(document, "unbroken")
    document["run"]["output_dir"] = str(tmp_path / "killed")
    run_despite_kills(document, seed=name, kills=1)
    assert_same_run("unbroken/run", "killed/run")
    assert json.loads(Path("killed/run/summary.json").read_text())["machine"]["device"] == device
