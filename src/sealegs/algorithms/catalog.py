"""The built-in backends. `ppo_ewc` and `ppo_lcm` are presets of `ppo`."""

from sealegs.config.registry import BACKENDS

_ALGORITHMS = {
    "ppo": ("ppo.algorithm:PPO", "ppo.settings:PPOSettings"),
    "ppo_ewc": ("ppo.algorithm:PPO", "ppo.ewc_settings:PPOEWCSettings"),
    "ppo_lcm": ("ppo.lcm:ppo_with_contexts", "ppo.lcm_settings:PPOLCMSettings"),
    "discrete_hill_climbing": (
        "hill_climbing.algorithm:HillClimbing",
        "hill_climbing.settings:HillClimbingSettings",
    ),
    "dqn": ("dqn.algorithm:DQN", "dqn.settings:DQNSettings"),
    "sac": ("sac.algorithm:SAC", "sac.settings:SACSettings"),
    "heuristic": ("heuristic.algorithm:Heuristic", "heuristic.settings:HeuristicSettings"),
    "scripted": ("scripted.algorithm:Scripted", "scripted.settings:ScriptedSettings"),
    "random": ("random:Random", "random:RandomSettings"),
}

for _name, _paths in _ALGORITHMS.items():
    BACKENDS.add(_name, *(f"sealegs.algorithms.{path}" for path in _paths))
BACKENDS.add(
    "bundle", "sealegs.export.algorithm:frozen_bundle", "sealegs.export.settings:BundleSettings"
)
