"""The built-in backends."""

from sealegs.config.registry import BACKENDS


def _add(name: str, package: str, backend: str) -> None:
    module = f"sealegs.algorithms.{package}"
    BACKENDS.add(name, f"{module}.backend:{backend}", f"{module}.settings:{backend}Settings")


_add("ppo", "ppo", "PPO")
BACKENDS.add(
    "ppo_ewc",
    "sealegs.algorithms.ppo.backend:PPO",
    "sealegs.algorithms.ppo_ewc.settings:PPOEWCSettings",
)
_add("ppo_lcm", "ppo_lcm", "PPOLCM")
_add("discrete_hill_climbing", "hill_climbing", "HillClimbing")
_add("dqn", "dqn", "DQN")
_add("heuristic", "heuristic", "Heuristic")
_add("scripted", "scripted", "Scripted")
BACKENDS.add(
    "random", "sealegs.algorithms.random:Random", "sealegs.algorithms.random:RandomSettings"
)
BACKENDS.add(
    "bundle",
    "sealegs.export.backend:frozen_bundle",
    "sealegs.export.backend_settings:BundleSettings",
)
