"""Opening a bundle."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.arrays import Tree
from sealegs.envs.masks import mask_in
from sealegs.errors import InputError, describe, suggest
from sealegs.export.acting import TrainedPolicy
from sealegs.export.files import read_manifest, read_params
from sealegs.export.variants import Variant
from sealegs.policies.kinds import rebuild_policy
from sealegs.policies.observation_check import OutOfBounds
from sealegs.policies.policy import Policy
from sealegs.policies.recipes import Recipe
from sealegs.rollouts.transform import normalizes_observations, wrapper_moments


class Bundle(TrainedPolicy):
    """An exported policy."""

    def __init__(
        self,
        manifest: Mapping[str, Any],
        policy: Policy,
        params: Tree,
        *,
        out_of_bounds: OutOfBounds = "raise",
        **options: Any,
    ) -> None:
        self.manifest = manifest
        """All of `manifest.json`: the spaces, the reward, the origin, and any extra fields."""
        self.variant: str | None = None
        """Which of the run's `env.variants` it acts in. It may be changed between episodes."""
        spaces = policy.observations, policy.actions
        variant_bounds = manifest.get("variant_bounds", {})
        self._variants = {
            name: Variant(own, *spaces, variant_bounds.get(name), out_of_bounds)
            for name, own in manifest.get("variants", {}).items()
        }
        self._has_one_space = all(variant.is_whole for variant in self._variants.values())
        # Otherwise each variant checks its own bounds, and the masks may be the padding's alone.
        bounds = manifest.get("observation_bounds") if self._has_one_space else None
        masked = bool(manifest.get("masked")) and self._has_one_space
        self._statistics = manifest.get("wrapper_statistics", {})
        moments = wrapper_moments(self._statistics)
        self._needs_wrappers = moments is None and normalizes_observations(self._statistics)
        options |= {"bounds": bounds, "out_of_bounds": out_of_bounds, "masked": masked}
        super().__init__(policy, params, moments=moments, **options)

    def restore_wrappers(self, env: Any) -> None:
        """Give `env`'s normalising wrappers the statistics from training, and freeze them.

        From then on the policy takes observations as `env` gives them.
        """
        from sealegs.envs.running_statistics import write_statistics

        write_statistics(env, self._statistics, frozen=True)
        self._needs_wrappers, self._step.transform.moments = False, None

    def act(
        self,
        observation: Any,
        *,
        reward: float | None = None,
        mask: Any = None,
        regime: str | None = None,
    ) -> Any:
        if self._needs_wrappers:
            raise InputError(
                "this policy was trained behind NormalizeObservation and further wrappers. Build "
                "the environment with the same wrappers, and call restore_wrappers(env) first"
            )
        if self._has_one_space:
            return super().act(observation, reward=reward, mask=mask, regime=regime)
        variant = self._chosen()
        mask = variant.mask(mask_in(observation) if mask is None else mask)
        padded = variant.observation(observation)
        return variant.action(super().act(padded, reward=reward, mask=mask, regime=regime))

    def end_episode(self, observation: Any, *, reward: float) -> None:
        padded = observation if self._has_one_space else self._chosen().observation(observation)
        super().end_episode(padded, reward=reward)

    def _chosen(self) -> Variant:
        if self.variant not in self._variants:
            raise InputError(
                "this policy was trained in environments with different spaces, and variant is "
                f"{self.variant!r}. {suggest(self.variant, self._variants)}"
            )
        return self._variants[self.variant]


def load_bundle(
    path: str | os.PathLike[str],
    *,
    allow: Collection[str] = (),
    greedy: bool = True,
    seed: int | None = None,
    variant: str | None = None,
    out_of_bounds: OutOfBounds = "raise",
) -> Bundle:
    """Load what `sealegs export` wrote.

    Args:
        path: The bundle's directory.
        allow: The modules whose code it may run: those of your own network or rule, if it has one.
        greedy: Take the likeliest action. If false, sample one as training does.
        seed: Seeds the sampling.
        variant: Which of the run's `env.variants` it is to act in, where their spaces differ.
        out_of_bounds: What `act` does with a value outside the observation space's Box: "raise"
            an `InputError`, "clip" it to the bounds, or "allow" it unchanged.
    """
    path = Path(path).expanduser()
    manifest = read_manifest(path)
    try:
        params = read_params(path, manifest["weights_sha256"])
        policy = rebuild_policy(Recipe(manifest, allow))
        bundle = Bundle(
            manifest, policy, params, greedy=greedy, seed=seed, out_of_bounds=out_of_bounds
        )
        _try_out(policy, bundle.params)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except Exception as error:
        problem = f"{path}: its manifest does not describe its weights: {describe(error)}"
        raise InputError(problem) from error
    if variant is not None and variant not in (known := manifest.get("variants", {})):
        raise InputError(f"{path} has no variant {variant!r}. {suggest(variant, known)}")
    bundle.variant = variant
    return bundle


def _try_out(policy: Policy, params: Tree) -> None:
    """Act once, so that a bundle which cannot is refused now and not at its first real step."""
    layout = policy.observations
    for part in layout.parts:
        part.encode_leaf(np, np.zeros(part.shape))
    if policy.runs_on_numpy and not policy.host_only:
        observation = np.zeros((1, layout.size), np.float32)
        noise = policy.draw_noise(np.random.default_rng(0), (1,))
        prepared, carry = policy.prepare(np, params), policy.initial_carry(1)
        policy.actions.command(np, policy.act(np, prepared, carry, observation, None, noise)[0])
