from pathlib import Path

import numpy as np
import polars as pl
import pytest
from experiments import assert_same_run, experiment, final_arrays, regime
from vmapped_sweeps import assert_same_cells, finish, interrupt, lanes

import sealegs

PPO = {"name": "ppo", "params": {"hidden_sizes": [64, 64], "epochs": 4, "minibatch_size": 128}}
ROLLOUT = {"num_envs": 4, "window_steps": 512}
SEEDED = {
    "ppo": {"seed": "${seed}", "hidden_sizes": [32]},
    "dqn": {"seed": "${seed}", "warmup_steps": 64, "buffer_steps": 400, "prioritized": True},
}


def seeds_of(env, name, device, count, steps):
    algorithm = {"name": name, "params": SEEDED[name]}
    base = experiment(env, {}, algorithm, steps=steps, checkpoint={"every_steps": 100})
    return {"base": base | {"run": {"device": device}}, "seeds": list(range(count))}


@pytest.mark.parametrize("name", SEEDED)
def test_seeds_are_vmapped_and_resume_whichever_are_left(name, device, command_environment):
    sweep = seeds_of("gymnax/CartPole-v1", name, device, 5, 1024)
    if name == "ppo":
        sweep["base"]["evaluation"] = {"episodes": 2, "every_steps": 512}
    if device == "cpu":
        sweep["vmap_seeds"] = 5
    finish(command_environment, sweep | {"output_dir": "unbroken"})
    assert lanes("unbroken") == [[index, 5] for index in range(5)]
    sweep["output_dir"] = "killed"
    interrupt(command_environment, sweep, f"{name}-seed2", 200)
    finish(command_environment, sweep, "--cell", f"{name}-seed3")
    finish(command_environment, sweep)
    assert_same_cells("unbroken", "killed")


def test_several_workers_share_it(device, command_environment):
    sweep = seeds_of("CartPole-v1", "ppo", device, 4, 512)
    finish(command_environment, sweep | {"output_dir": "four"}, "--workers", 4)
    finish(command_environment, sweep | {"output_dir": "one"})
    assert lanes("four") == [None] * 4
    assert_same_cells("one", "four")


@pytest.mark.parametrize("env", ["CartPole-v1", "gymnax/CartPole-v1"])
def test_ppo_learns(env, device, run):
    run(experiment(env, {}, PPO, steps=61_440, rollout=ROLLOUT, run={"device": device}), "out")
    trace = pl.read_ndjson("out/run/traces.jsonl").select(
        pl.col("terminated") | pl.col("truncated")
    )
    first, last = (1 / rows.to_series().mean() for rows in (trace[:2048], trace[-10_240:]))
    assert first < 40 < 120 < last


def test_an_update_agrees_with_the_cpus_as_float32_does(device, run):
    """With JAX's default of TF32, Adam's first moments differ in their third or fourth digit."""
    algorithm = {"name": "ppo", "params": {"epochs": 1, "minibatch_size": 512}}
    document = experiment("CartPole-v1", {}, algorithm, steps=512, rollout=ROLLOUT)
    run(document, "cpu")
    run(document, "float32", "--set", f"run.device={device}")
    run(document, "tf32", "--set", f"run.device={device}", JAX_DEFAULT_MATMUL_PRECISION="default")
    cpu, *others = (
        np.concatenate(
            [x for name, x in final_arrays(f"{place}/run").items() if "/mu" in name], None
        )
        for place in ("cpu", "float32", "tf32")
    )
    float32, tf32 = (np.linalg.norm(x - cpu) / np.linalg.norm(cpu) for x in others)
    print(f"relative differences: {float32:.1e} in float32, {tf32:.1e} in TF32")
    assert float32 < 1e-5
    assert tf32 > 1e-5 or device == "cpu"


def test_a_run_moves_to_the_cpu_and_back_and_is_exported(device, run, sealegs_command):
    algorithm = {"name": "dqn", "params": {"warmup_steps": 64, "buffer_steps": 400}}
    schedule = [regime("a", 100), regime("b", length=1.0)]
    document = experiment("gymnax/CartPole-v1", {}, algorithm, regimes=schedule)
    rows = b""
    for steps, place in [(200, device), (400, "cpu"), (600, device)]:
        settings = f"rollout.total_steps={steps}", f"run.device={place}"
        said = run(document, "out", "--set", settings[0], "--set", settings[1])
        assert ("device was" in said) == (steps > 200 and device == "gpu")
        earlier, rows = rows, Path("out/run/traces.jsonl").read_bytes()
        assert rows.startswith(earlier)
        assert rows.count(b"\n") == steps
    done = sealegs_command("export", "out/run", "--output", "bundle", "--onnx")
    assert done.returncode == 0, done.stderr
    bundle, agent = sealegs.load_bundle("bundle"), sealegs.load_agent("out/run").policy()
    observations = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32) / 10
    assert [bundle.act(x) for x in observations] == [agent.act(x) for x in observations]


def test_a_second_run_compiles_nothing(device, run):
    document = experiment("gymnax/CartPole-v1", {}, PPO, steps=256, run={"device": device})
    logged = {"JAX_EXPLAIN_CACHE_MISSES": "1", "JAX_LOG_COMPILES": "1"}
    for place, is_cold in [("cold", True), ("warm", False)]:
        lines = run(document, place, **logged).splitlines()
        hits = [x for x in lines if "Persistent compilation cache hit" in x and "windows" in x]
        assert bool(hits) != is_cold
    assert_same_run("cold/run", "warm/run")


_BY_HAND = """
import json, sys, gymnasium, jax, sealegs
from by_hand import agent_for, drive
env, options = gymnasium.make("CartPole-v1"), json.loads(sys.argv[1])

def reloaded(agent, step, moment):
    if step == 100 and moment == "observed":
        agent.save("agent")
        return sealegs.load_agent("agent")
    return agent

actions, agent = drive(agent_for(env, "ppo", **options), env, 300, between=reloaded)
print(json.dumps([actions, agent.learner.packed.params[0].device.platform]))
"""


def test_an_agent_learns_on_jaxs_default_device_as_a_run_does(device, run, python):
    params = {"learning_rate": 0.01, "seed": 0}
    algorithm = {"name": "ppo", "params": params}
    sections = {"run": {"device": device}, "rollout": {"window_steps": 64}}
    run(experiment("CartPole-v1", {}, algorithm, steps=300, **sections), "out")
    actions = pl.read_ndjson("out/run/traces.jsonl")["action"].to_list()
    assert python(_BY_HAND, params | {"window_steps": 64}) == [actions, device]


_ON_THE_CPU = """
import json, os, sys
from pathlib import Path
import jax  # as a plugin might, before the device is known
if json.loads(sys.argv[2]):
    from sealegs.training.process import prepare_process
    prepare_process(device="cpu")
import sealegs
sealegs.run(json.loads(sys.argv[1]))
gpus = [x for x in jax.devices() if x.platform == "gpu"]
print(json.dumps([x.memory_stats()["num_allocs"] for x in gpus]))
"""


def test_a_run_on_the_cpu_leaves_the_gpus_memory_alone(python):
    document = experiment("gymnax/CartPole-v1", {}, {"name": "dqn"}, evaluation={"episodes": 1})
    assert python(_ON_THE_CPU, document, True) == []
    assert not any(python(_ON_THE_CPU, document, False))


_WITH_TORCH = """
import json, gymnasium, sealegs
from by_hand import agent_for
try:
    env = gymnasium.make("CartPole-v1")
    agent_for(env, policy="torch_networks:ActorCritic").learn(env, 128)
    print(json.dumps(""))
except sealegs.errors.InputError as error:
    print(json.dumps(str(error)))
"""


def test_a_torch_module_is_refused_and_trains_on_the_cpu(device, run, python):
    pytest.importorskip("torch")
    algorithm = {"name": "ppo", "policy": {"id": "torch_networks:ActorCritic"}}
    document = experiment("CartPole-v1", {}, algorithm)
    run(document, "cpu")
    if device == "gpu":
        assert "CPU only" in run(document, "gpu", "--set", "run.device=gpu", status=2)
        assert not Path("gpu").exists()
        assert "CPU only" in python(_WITH_TORCH)
