"""`evaluation.signal`: success once for each episode, in the trace, the matrix and the tables."""

import gymnasium
import numpy as np
import pytest
from experiments import StopAt, assert_same_run, experiment, regime, train

import sealegs
from sealegs.errors import InputError
from sealegs.sweeps.plan import plan_sweep
from sealegs.training.recording.episode_peaks import episode_peaks


def chance(signal="success", **sections):
    regimes = [regime("rare", 180, period=3), regime("always", 180, period=1)]
    evaluation = {"signal": signal, "steps": 90, **sections.pop("evaluation", {})}
    return experiment(
        "recall:Sometimes", steps=360, regimes=regimes, evaluation=evaluation, **sections
    )


def test_an_episodes_peak_does_not_depend_on_where_a_batch_ends():
    rng = np.random.default_rng(0)
    values, ended = rng.random((60, 3)), rng.random((60, 3)) < 0.3
    values[rng.random((60, 3)) < 0.3] = np.nan
    expected, best = np.full((60, 3), np.nan), np.full(3, np.nan)
    for step in range(60):
        best = np.fmax(best, values[step])
        expected[step], best = (
            np.where(ended[step], best, np.nan),
            np.where(ended[step], np.nan, best),
        )
    for size in (1, 7, 60):
        parts, so_far = [], np.full(3, np.nan)
        for start in range(0, 60, size):
            peaks, so_far = episode_peaks(values[start:][:size], ended[start:][:size], so_far)
            parts.append(peaks)
        np.testing.assert_array_equal(np.concatenate(parts), expected)


@pytest.mark.parametrize("level", ["steps", "windows"])
def test_success_is_the_share_of_episodes_that_had_any(level):
    result = train(chance(trace={"level": level}), "out")
    assert result.evaluations["score"].to_list() == pytest.approx([1 / 3, 1] * 3)
    assert result.evaluations["reward_score"].to_list() == [2] * 6
    study = sealegs.aggregate("out")
    assert study.signal == "info.success"
    assert study.scores["lifetime_reward"].item() == pytest.approx(2 / 3, abs=0.01)
    assert study.cycles["final_performance"].item() == pytest.approx(2 / 3)
    assert sealegs.aggregate("out", signal="reward").scores["lifetime_reward"].item() == 2


def test_another_key_counts_at_every_step():
    scores = train(chance(evaluation={"per_episode": False})).evaluations["score"]
    assert scores.to_list()[:2] == pytest.approx([1 / 15, 1 / 5])


def test_a_run_resumed_after_the_success_and_before_the_episodes_end_counts_it():
    train(chance(), "whole")
    train(chance(), "cut", hooks=[StopAt(18)])
    train(chance(), "cut")
    assert_same_run("whole/run", "cut/run")


@pytest.mark.parametrize(("signal", "problem"), [("sucess", "success"), ("return", "leave it out")])
def test_a_signal_that_is_no_info_key_is_refused(signal, problem):
    with pytest.raises((InputError, sealegs.errors.RunError), match=problem):
        train(chance(signal))


@pytest.mark.parametrize(("name", "tasks"), [("cw10", 10), ("cw20", 20)])
def test_continual_world_gives_each_task_a_million_steps(repository, name, tasks):
    config = plan_sweep(repository / f"examples/lifetimes/{name}.yaml", seed=0).variants[0]
    regimes = config.regime.params["schedule"]["regimes"]
    assert (len(regimes), config.rollout.total_steps) == (tasks, tasks * 10**6)
    assert [x["variant"] for x in regimes] == list(config.env.variants)


def test_a_meta_world_task_repeats_under_a_seed_and_moves_its_goal():
    pytest.importorskip("metaworld")
    from sealegs.envs.meta_world import MetaWorldTask

    env: gymnasium.Env = MetaWorldTask("window-close")
    first, second = env.reset(seed=1)[0], env.reset()[0]
    np.testing.assert_array_equal(env.reset(seed=1)[0], first)
    assert (first[-3:] != second[-3:]).any()
    assert [env.step(np.zeros(4))[3] for _ in range(200)].index(True) == 199
