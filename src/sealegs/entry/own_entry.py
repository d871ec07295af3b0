"""For a training entry of one's own: the agent and the environment that a configuration names."""

from typing import TYPE_CHECKING, Any

from sealegs.config.parsing.source import within
from sealegs.config.python.main_config import ConfigLike, as_document, is_native
from sealegs.entry.job import Job
from sealegs.entry.translation import UNLIMITED_STEPS
from sealegs.errors import SettingError

if TYPE_CHECKING:
    from sealegs.agents.agent import Agent
    from sealegs.envs.layers import Env


def create_env(cfg: ConfigLike) -> "Env":
    """One environment, with the wrappers that `serial_pipeline` would give it."""
    return _env_of(Job.compile(cfg))


def create_agent(cfg: ConfigLike, env: "Env | None" = None, *, model: Any = None) -> "Agent":
    """An untrained agent with the configuration's policy, buffer, reward model and seed.

    Args:
        cfg: What `compile_config` returned, or anything that `serial_pipeline` takes.
        env: Gives the spaces. With it, the configuration need name no environment.
        model: A PyTorch module, whose copy is trained in place of the default network.
    """
    from sealegs.agents.agent import Agent

    document = as_document(cfg)
    if env is not None and not is_native(document):
        section = document.data.setdefault("env", {})
        if "type" not in section:
            section.setdefault("env_id", type(env.unwrapped).__name__)  # it is never built
    job = Job.of_document(document, (), model=model)
    if job.has_own_reward_model:
        problem = "an agent cannot save a class of your own. Call it in your loop, on each reward"
        raise SettingError(("reward_model",), problem)
    if env is None:
        (env := _env_of(job)).close()
    algorithm, rollout = job.experiment.algorithm, job.experiment.rollout
    params = algorithm.to_dict()["params"]
    with job.experiment.source.locating():
        agent = Agent(
            algorithm.name,
            env.observation_space,
            env.action_space,
            seed=params.pop("seed", job.experiment.run.seed or 0),
            window_steps=rollout.window_steps,
            policy=algorithm.policy.to_dict() if algorithm.policy else None,
            total_steps=rollout.total_steps if rollout.total_steps < UNLIMITED_STEPS else None,
            episodic=rollout.auto_reset,
            **params,
        )
        if job.translation is not None:
            with within("policy"):
                job.translation.policy.check(agent.learner.task)
    return agent


def _env_of(job: Job) -> "Env":
    from sealegs.envs.building import as_gymnasium, build_env

    with job.experiment.source.locating(), within("env"):
        return as_gymnasium(build_env(job.experiment.env))
