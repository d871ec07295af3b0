"""The built-in backends."""

from sealegs.config.registry import BACKENDS

for _name, _target, _settings in [
    ("ppo", "ppo.backend:PPO", "ppo.settings:PPOSettings"),
    (
        "discrete_hill_climbing",
        "hill_climbing.backend:HillClimbing",
        "hill_climbing.settings:HillClimbingSettings",
    ),
    ("random", "random:Random", "random:RandomSettings"),
]:
    BACKENDS.add(_name, f"sealegs.algorithms.{_target}", f"sealegs.algorithms.{_settings}")
