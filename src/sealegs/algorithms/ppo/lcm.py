"""`ppo_lcm`: the preset of PPO inside latent contexts."""

from sealegs.algorithms.contexts.algorithm import Contexts
from sealegs.algorithms.ppo.algorithm import PPO
from sealegs.algorithms.ppo.lcm_settings import PPOLCMSettings
from sealegs.algorithms.task import Task


def ppo_with_contexts(task: Task, settings: PPOLCMSettings) -> Contexts:
    return Contexts(PPO(task, settings), settings)
