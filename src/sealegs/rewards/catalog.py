"""The built-in reward components."""

from sealegs.config.registry import REWARD_COMPONENTS

for _name, _target in [
    ("failure", "operations:Failure"),
    ("ledger", "operations:Ledger"),
    ("throughput", "operations:Throughput"),
    ("verification_progress", "operations:VerificationProgress"),
    ("capital", "operations:Capital"),
    ("resolution", "operations:Resolution"),
    ("deadline", "operations:Deadline"),
    ("info", "general:Info"),
]:
    REWARD_COMPONENTS.add(_name, f"sealegs.rewards.{_target}", f"sealegs.rewards.{_target}Settings")

REWARD_COMPONENTS.add("env_reward", "sealegs.rewards.general:EnvReward")
REWARD_COMPONENTS.add("termination", "sealegs.rewards.general:Termination")
