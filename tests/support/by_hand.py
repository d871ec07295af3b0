"""Driving an `Agent` in a loop of one's own."""

import numpy as np

import sealegs


def agent_for(env, name="ppo", **options):
    return sealegs.Agent(name, env.observation_space, env.action_space, **options)


def drive(agent, env, steps, *, seed=0, between=lambda agent, step, moment: agent, tells=True):
    """The actions, and the agent. `between` may replace it after each `act` and each `observe`."""
    observation, info = env.reset(seed=seed)
    actions = []
    for step in range(steps):
        action = agent.act(observation, mask=info.get("action_mask"), regime=info.get("regime"))
        agent = between(agent, step, "acted")
        observation, reward, terminated, truncated, info = env.step(action)
        mask = info.get("action_mask") if tells else None
        agent.observe(observation, reward, terminated, truncated, mask=mask)
        agent = between(agent, step, "observed")
        actions.append(np.asarray(action).tolist())
        if terminated or truncated:
            observation, info = env.reset()
    return actions, agent


def lean(observation, rng):
    return int(observation[2] > 0) if rng.random() < 0.8 else 0
