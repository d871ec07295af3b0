"""Exporting a run, and holding its bundle against the live policy and its ONNX model."""

import copy
import json

import gymnasium
import numpy as np
from experiments import PROGRAMS

import sealegs
from sealegs.envs.building import as_gymnasium, build_env
from sealegs.envs.mask_sources import mask_source
from sealegs.export.loading import load_bundle
from sealegs.export.writing import export_bundle

PPO = {"name": "ppo", "params": {"hidden_sizes": [8], "epochs": 1, "diagnostics_every_steps": None}}
OURS = ["jax_networks", "torch_networks", "rules"]


def exported(document, folder, *, onnx=False):
    """Train and export. Returns the closed trainer, which has the live policy, and the bundle."""
    document = {**document, "run": {**document["run"], "output_dir": str(folder)}}
    with sealegs.Trainer(document, programs=PROGRAMS) as trainer:
        trainer.train()
    return trainer, export_bundle(folder / "run", folder / "bundle", onnx=onnx, allow=OURS)


def experience(config, steps):
    """Raw observations and masks, from random play."""
    env = as_gymnasium(build_env(config.env))
    source, found = mask_source(env), []
    env.action_space.seed(0)
    observation, info = env.reset(seed=123)
    while len(found) < steps:
        mask = source(observation) if source else info.get("action_mask")
        found.append(copy.deepcopy((observation, mask)))
        allowed = None if mask is None else np.int8(mask)
        if mask is not None and isinstance(env.action_space, gymnasium.spaces.MultiDiscrete):
            allowed = tuple(np.split(allowed, np.cumsum(env.action_space.nvec)[:-1]))
        action = env.action_space.sample(allowed)
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            observation, info = env.reset()
    env.close()
    return found


def live_actions(trainer, steps):
    """The greedy actions of the trainer's own policy, as one batch in JAX."""
    import jax
    import jax.numpy as jnp

    policy = trainer.algorithm.policy
    seen = np.stack([policy.observations.encode(np, observation) for observation, _ in steps])
    masks = None if steps[0][1] is None else np.array([mask for _, mask in steps], bool)
    noise = np.zeros_like(policy.draw_noise(np.random.default_rng(0), (len(steps),)))

    @jax.jit
    def act(params, seen):
        action, _ = policy.act(jnp, policy.prepare(jnp, params), None, seen, masks, noise)
        return policy.actions.command(jnp, action)

    return np.asarray(act(trainer.agent.state.params, seen))


def bundle_actions(bundle, steps):
    policy = load_bundle(bundle, allow=OURS)
    return np.array([policy.act(observation, mask=mask) for observation, mask in steps])


def onnx_session(bundle):
    import onnxruntime

    return onnxruntime.InferenceSession(bundle / "policy.onnx", providers=["CPUExecutionProvider"])


def onnx_outputs(bundle, steps):
    """Every output by name, from inputs built as the manual says."""
    session, manifest = onnx_session(bundle), json.loads((bundle / "manifest.json").read_text())
    given = {}
    for part in manifest["observations"]["parts"]:
        values = [observation for observation, _ in steps]
        for key in part["path"]:
            values = [value[key] for value in values]
        name = ".".join(map(str, ["observation", *part["path"]]))
        given[name] = np.array(values, np.int64 if part["kind"] == "categories" else np.float32)
    for port in session.get_inputs():
        if port.name == "mask":
            everything = np.ones(port.shape[1])
            given["mask"] = np.array([everything if x is None else x for _, x in steps], bool)
    return dict(zip([x.name for x in session.get_outputs()], session.run(None, given), strict=True))


def assert_all_agree(trainer, bundle, count=200):
    """The live policy, the bundle and any ONNX model act alike. Returns the actions."""
    steps = experience(trainer.config, count)
    found = bundle_actions(bundle, steps)
    # On a Box, 1e-5 is of the half-range, which is the scale that the policy works on.
    scale = getattr(trainer.algorithm.policy.actions, "radius", 1)
    np.testing.assert_allclose(found / scale, live_actions(trainer, steps) / scale, atol=1e-5)
    if (bundle / "policy.onnx").exists():
        outputs = onnx_outputs(bundle, steps)
        np.testing.assert_allclose(outputs["action"] / scale, found / scale, rtol=0, atol=1e-5)
        if "logits" in outputs:
            np.testing.assert_allclose(
                outputs["logits"], _logits(trainer, steps), rtol=0, atol=1e-5
            )
    return found


def _logits(trainer, steps):
    import jax

    policy, params = trainer.algorithm.policy, jax.tree.map(np.asarray, trainer.agent.state.params)
    seen = np.stack([policy.observations.encode(np, observation) for observation, _ in steps])
    inputs = policy.normalize(np, params, seen)
    return policy.network.actor(np, params["weights"], inputs)
