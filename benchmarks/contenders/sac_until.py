"""SAC in the package named last, until it reaches a return. See ../sac.py."""

import importlib
import json
import statistics
import sys
import tempfile
import time

EPISODES = 10
"""A return is reached when this many training episodes in a row average it."""
LOOK_EVERY_STEPS = 256


def reached(returns: list[float], work: dict) -> bool:
    return len(returns) >= EPISODES and statistics.fmean(returns[-EPISODES:]) >= work["target"]


def with_sealegs(work: dict, seed: int) -> dict:
    from sealegs.training.process import prepare_process

    prepare_process(device="cpu")
    import sealegs

    marks = []

    class Stop(sealegs.Hook):
        def next_due(self, step: int) -> int:
            return (step // LOOK_EVERY_STEPS + 1) * LOOK_EVERY_STEPS

        def on_due(self, trainer: sealegs.Trainer) -> None:
            marks.append((trainer.step, time.perf_counter()))
            if reached(list(trainer.recorder.scoreboard.recent_returns), work):
                trainer.stop(finished=True)

    with tempfile.TemporaryDirectory() as directory:
        document = {
            "env": {"id": work["env"]},
            "algorithm": {"name": "sac", "params": work["ours"] | {"seed": seed}},
            "rollout": {"total_steps": work["steps"], "auto_reset": True},
            "run": {"seed": seed, "output_dir": directory},
        }
        with sealegs.Trainer(document, hooks=[Stop()]) as trainer:
            trainer.train()
    return result(marks, list(trainer.recorder.scoreboard.recent_returns), work)


def with_peer(work: dict, seed: int, package: str) -> dict:
    import torch
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    settings, marks = dict(work["theirs"]), []
    if first := settings.pop("falling_learning_rate", None):
        settings["learning_rate"] = lambda left: first * left
    env = make_vec_env(work["env"], seed=seed)
    model = importlib.import_module(package).SAC("MlpPolicy", env, seed=seed, **settings)

    def returns() -> list[float]:
        return [float(episode["r"]) for episode in model.ep_info_buffer]

    class Stop(BaseCallback):
        def _on_step(self) -> bool:
            if self.num_timesteps % LOOK_EVERY_STEPS:
                return True
            marks.append((self.num_timesteps, time.perf_counter()))
            return not reached(returns(), work)

    model.learn(work["steps"], callback=Stop(), log_interval=None)
    return result(marks, returns(), work)


def result(marks: list[tuple[int, float]], returns: list[float], work: dict) -> dict:
    """The rate is that of the second half, which leaves out the warm-up and compiling."""
    (middle, then), (steps, now) = marks[len(marks) // 2], marks[-1]
    rate = (steps - middle) / (now - then)
    return {"reached": reached(returns, work), "steps": steps, "rate": rate}


if __name__ == "__main__":
    work, seed, package = json.loads(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    found = with_sealegs(work, seed) if package == "sealegs" else with_peer(work, seed, package)
    print(json.dumps(found))
