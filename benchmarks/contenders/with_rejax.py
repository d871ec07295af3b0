"""One piece of work done by Rejax, for one seed or under `vmap` for several. See ../speed.py."""

import json
import sys
import time

import jax
import jax.numpy as jnp
import rejax
from rejax.evaluate import evaluate


def learner(work: dict):
    settings = {
        "env": work["env"],
        "total_timesteps": work["steps"],
        "eval_freq": work["steps"],
        "skip_initial_evaluation": True,
        "num_envs": work["copies"],
        "learning_rate": work["learning_rate"],
        "gamma": work["gamma"],
    }
    if work["algorithm"] == "ppo":
        return rejax.PPO.create(
            **settings,
            num_steps=work["window"] // work["copies"],
            num_epochs=work["epochs"],
            num_minibatches=work["window"] // work["minibatch"],
            max_grad_norm=0.5,
            # It always clips the value loss, and does not learn Pendulum from raw rewards.
            normalize_rewards=work["env"] == "Pendulum-v1",
            reward_normalization_discount=work["gamma"],
            agent_kwargs={"activation": "tanh", "hidden_layer_sizes": work["hidden"]},
        )
    # Its DQN has 64-64 layers, and updates after one step of every copy.
    assert (work["hidden"], work["window"]) == ([64, 64], work["copies"])
    return rejax.DQN.create(
        **settings,
        ddqn=False,
        batch_size=work["minibatch"],
        buffer_size=work["buffer"],
        fill_buffer=work["warmup"],
        exploration_fraction=0.2,
        target_update_freq=work["target_every"],
        polyak=0.0,
        max_grad_norm=10.0,
        agent_kwargs={"activation": "relu"},
    )


def main(work: dict, seeds: list[int]) -> dict:
    def last_return(algorithm, state, key):
        length = algorithm.env_params.max_steps_in_episode
        act = algorithm.make_act(state)
        return evaluate(act, key, algorithm.env, algorithm.env_params, 4, length)[1].mean()

    train = learner(work).replace(eval_callback=last_return).train
    keys = jnp.stack([jax.random.PRNGKey(seed) for seed in seeds])
    train, keys = (jax.vmap(train), keys) if seeds[1:] else (train, keys[0])
    compiled = jax.jit(train).lower(keys).compile()
    started = time.perf_counter()
    returns = jax.block_until_ready(compiled(keys))[1]
    return {
        "rate": work["steps"] * len(seeds) / (time.perf_counter() - started),
        "return": float(returns.mean()),
        "ended": time.time(),
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]), list(map(int, sys.argv[2:])))))
