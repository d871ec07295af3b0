"""Killed with SIGKILL and rerun until done, a run gives the bytes and weights of an unbroken one.

Every backend, method, provider and reward component joins by being registered. One that needs
params to be built, or to act in so short a run, has them in kill_params/<kind>.<name>.yaml.
"""

from pathlib import Path

import pytest
from experiments import SMALL_PPO, assert_same_run, experiment, regime, train
from killing import run_despite_kills

from sealegs.config.documents import read_document
from sealegs.config.registry import BACKENDS, METHODS, PROVIDERS, REWARD_COMPONENTS
from sealegs.errors import InputError


def built_in(registry):
    return [name for name, entry in registry.entries().items() if entry.is_built_in]


def params(kind, name):
    if name == "bundle":
        return {"path": str(Path(__file__).parents[1] / "fixtures/v1/bundle"), "actions": "sampled"}
    file = Path(__file__).parent / "kill_params" / f"{kind}.{name}.yaml"
    return read_document(file).data if file.exists() else {}


def cycle(**axes):
    return {"shift_mode": "cyclic", "regimes": [regime("a", 150), regime("b", 110, **axes)]}


WORLDS = {
    "cartpole": ("CartPole-v1", {}, cycle(length=1.0)),
    "bipedal": ("BipedalWalker-v3", {"max_episode_steps": 130}, cycle(action_scale=-1.0)),
    "hidden-counters": ("worlds:Hoarder", {}, cycle(level=-1.0)),
    "compiled": ("compiled_worlds:Hoarder", {"length": 37}, cycle(level=-1.0)),
    "operations": ("sealegs/Inbound-v0", {}, cycle(ticket_arrival_rate=0.6)),
}

# A backend that cannot run in a world must say so, and then runs in the others.
UNFIT = {
    ("discrete_hill_climbing", "bipedal"),
    ("dqn", "bipedal"),
    ("bundle", "cartpole"),
    ("bundle", "bipedal"),
    *(("sac", world) for world in WORLDS if world != "bipedal"),
    *(("heuristic", world) for world in WORLDS if world != "operations"),
}


def in_world(world, algorithm=SMALL_PPO, **sections):
    env, kwargs, schedule = WORLDS[world]
    checkpoint = {"every_steps": 50}
    document = experiment(
        env, kwargs, algorithm, steps=600, regimes=schedule, checkpoint=checkpoint
    )
    return document | sections


def assert_survives(document, directory, request):
    train(document, directory / "unbroken")
    document["run"]["output_dir"] = str(directory / "killed")
    run_despite_kills(document, seed=request.node.name)
    assert_same_run(directory / "unbroken/run", directory / "killed/run")


@pytest.mark.parametrize(
    ("name", "world"),
    [
        (name, world)
        for name in built_in(BACKENDS)
        for world in WORLDS
        if world != "operations" or name == "heuristic"
    ],
)
def test_every_backend(name, world, tmp_path, request):
    document = in_world(world, {"name": name, "params": params("backend", name)})
    if (name, world) in UNFIT:
        with pytest.raises(InputError, match=name):
            train(document)
    else:
        assert_survives(document, tmp_path, request)


@pytest.mark.parametrize("name", built_in(METHODS))
def test_every_method(name, tmp_path, request):
    methods = [{"name": name, **params("method", name)}]
    algorithm = {"name": "ppo", "params": {**SMALL_PPO["params"], "methods": methods}}
    world = ("hidden-counters", "compiled")[built_in(METHODS).index(name) % 2]
    assert_survives(in_world(world, algorithm), tmp_path, request)


@pytest.mark.parametrize("world", ["hidden-counters", "compiled"])
@pytest.mark.parametrize("name", [name for name in built_in(PROVIDERS) if name != "scheduled"])
def test_every_other_provider(name, world, tmp_path, request):
    section = {"provider": name, "params": params("provider", name)}
    assert_survives(in_world(world, regime=section), tmp_path, request)


@pytest.mark.parametrize("wrappers", [[], ["FlattenObservation"]], ids=["compiled", "gymnasium"])
def test_every_reward_component(wrappers, tmp_path, request):
    components = [
        {"type": name, "params": params("component", name)} for name in built_in(REWARD_COMPONENTS)
    ]
    reward = {"spec": {"name": "everything", "components": components}}
    document = in_world("operations", {"name": "random"}, reward=reward)
    document["env"]["wrappers"] = wrappers
    assert_survives(document, tmp_path, request)


def test_evaluation_and_a_compressed_window_level_trace(tmp_path, request):
    trace = {"level": "windows", "compress": True}
    document = in_world("cartpole", evaluation={"episodes": 2, "every_steps": 100}, trace=trace)
    document["run"]["output_dir"] = str(tmp_path / "out")
    run_despite_kills(document, seed=request.node.name, kills=4)
    killed = {file.name: file.read_bytes() for file in (tmp_path / "out/run").glob("*.jsonl*")}
    train(document, overwrite=True)
    assert len(killed) == 3
    assert killed == {name: (tmp_path / "out/run" / name).read_bytes() for name in killed}
