"""DQN on CartPole, until five greedy episodes average 195.

python examples/python/cartpole_dqn_config.py
sealegs -m serial -c examples/python/cartpole_dqn_config.py -s 0
"""

main_config = {
    "exp_name": "runs/cartpole_dqn",
    "env": {
        "collector_env_num": 8,
        "evaluator_env_num": 5,
        "n_evaluator_episode": 5,
        "stop_value": 195,
    },
    "policy": {
        "discount_factor": 0.97,
        "learn": {"update_per_collect": 5, "batch_size": 64, "learning_rate": 0.001},
        "collect": {"n_sample": 8},
    },
}
create_config = {"env": {"type": "cartpole"}, "policy": {"type": "dqn"}}

if __name__ == "__main__":
    from sealegs.entry import serial_pipeline

    serial_pipeline((main_config, create_config), seed=0)
