import shutil

import pytest
from experiments import SMALL_PPO, experiment, train
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import sealegs
from sealegs.errors import RunError
from sealegs.records.layout import RunPaths


def document(steps=640):
    sections = {"trace": {"tensorboard": True}, "checkpoint": {"every_steps": 200}}
    evaluation = {"episodes": 1, "every_steps": 128}
    return experiment(
        "CartPole-v1", None, SMALL_PPO, steps=steps, evaluation=evaluation, **sections
    )


def curves(directory):
    """Every point in the file, with none of the purging that TensorBoard's viewer would do."""
    found = {}
    events = RunPaths.in_directory(directory / "run").tensorboard
    for event in LegacyEventFileLoader(str(events)).Load():
        for value in event.summary.value:
            found.setdefault(value.tag, []).append((event.step, value.simple_value))
    return found


class Crash(sealegs.Hook):
    def next_due(self, step):
        return 390

    def on_due(self, trainer):
        raise RuntimeError


def test_the_mirror_holds_the_runs_own_numbers(tmp_path):
    result, found = train(document(), tmp_path), curves(tmp_path)
    assert found["update/entropy"] == [
        pytest.approx(x) for x in result.updates["step", "entropy"].rows()
    ]
    assert found["evaluation/constant"] == result.evaluations["step", "score"].rows()
    assert "effective_rank/actor/0" not in found
    ended = result.trace[:64].filter("terminated")
    last = ended["step"][-1] + 1
    assert found["train/episode_return"][0] == pytest.approx((last, last / len(ended)))


def test_a_crash_an_extension_and_an_overwrite_repeat_no_step(tmp_path):
    train(document(), tmp_path / "unbroken")
    with pytest.raises(RunError):
        train(document(500), tmp_path / "broken", hooks=[Crash()])
    for steps in (500, 640):
        train(document(steps), tmp_path / "broken")
    assert curves(tmp_path / "broken") == curves(tmp_path / "unbroken")
    train(document(), tmp_path / "broken", overwrite=True)
    assert curves(tmp_path / "broken") == curves(tmp_path / "unbroken")


def test_a_deleted_mirror_begins_again_where_the_run_goes_on(tmp_path):
    train(document(320), tmp_path)
    shutil.rmtree(tmp_path / "run/tensorboard")
    train(document(), tmp_path)
    assert [step for step, _ in curves(tmp_path)["update/kl"]] == list(range(320, 641, 64))
