"""A main_config that also carries a schedule and a continual method.

sealegs run --config examples/python/drifting_cartpole_config.py
"""

regimes = [
    {"regime_id": "short", "duration_steps": 16_000, "length": 0.5},
    {"regime_id": "long", "duration_steps": 16_000, "length": 1.5},
]

main_config = {
    "exp_name": "runs/drifting_cartpole",
    "max_env_step": 64_000,
    "env": {"collector_env_num": 8, "evaluator_env_num": 5, "n_evaluator_episode": 5},
    "policy": {"nstep": 3, "n_sample": 16, "eval_freq": 750, "methods": ["l2_init"]},
    "regime": {
        "provider": "scheduled",
        "params": {"schedule": {"shift_mode": "cyclic", "regimes": regimes}},
    },
}
create_config = {"env": {"type": "cartpole"}, "policy": {"type": "dqn"}}
