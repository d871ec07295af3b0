import pytest
from polars.testing import assert_frame_equal

import sealegs

REGIMES = [
    {"regime_id": "normal", "duration_steps": 1500},
    {"regime_id": "reversed", "duration_steps": 1500, "action_permutation": [1, 0]},
]


def train(folder, **trace):
    document = {
        "env": {"id": "CartPole-v1"},
        "algorithm": {"name": "random"},
        "rollout": {"total_steps": 6000, "window_steps": 256, "num_envs": 2, "auto_reset": True},
        "regime": {
            "provider": "scheduled",
            "params": {"schedule": {"shift_mode": "cyclic", "regimes": REGIMES}},
        },
        "run": {"seed": 0, "output_dir": str(folder)},
        "trace": trace,
    }
    return sealegs.run(document)


def test_what_the_trainer_writes_scores_alike_at_both_levels(tmp_path):
    result = train(tmp_path / "steps")
    train(tmp_path / "windows", level="windows", compress=True)
    steps, windows = (sealegs.aggregate(tmp_path / name) for name in ("steps", "windows"))
    assert steps.signal == "return"
    assert steps.shifts["shift_step"].to_list() == [1500, 3000, 4500]
    assert steps.scores["undiscounted_reward"].item() == pytest.approx(result.trace["reward"].sum())
    assert_frame_equal(windows.regimes, steps.regimes, rel_tol=0, abs_tol=1e-9)
    assert_frame_equal(windows.shifts, steps.shifts, rel_tol=0, abs_tol=1e-9)
