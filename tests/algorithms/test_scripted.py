import numpy as np
import pytest
import rules
from experiments import StopAt, assert_same_run, experiment, regime, train

from sealegs.errors import InputError, RunError
from sealegs.regimes.constant import Pinned
from sealegs.regimes.regime import Regime
from sealegs.rollouts.learner import Learner
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import compile_experiment


def scripted(rule, **kwargs):
    return {"name": "scripted", "params": {"rule": f"rules:{rule}", "kwargs": kwargs}}


@pytest.fixture
def shown():
    rules.shown.clear()
    return rules.shown


def test_the_rule_chooses_every_action():
    document = experiment("worlds:Switchboard", algorithm=scripted("follow_the_sign"))
    assert (
        train({**document, "rollout": {**document["rollout"], "num_envs": 2}})
        .trace["reward"]
        .to_list()
        == [1] * 128
    )


@pytest.mark.parametrize(
    ("actions", "action"), [("discrete", 6), ("multi", [2, -1]), ("box", [0.3, 3.0])]
)
def test_an_action_reaches_the_environment_exactly(actions, action):
    algorithm = scripted("always", action=action)
    result = train(
        experiment("worlds:Echo", {"actions": actions}, algorithm, steps=8, evaluation={"steps": 4})
    )
    first = float(np.float32(np.ravel(action)[0]))
    assert result.trace["reward"].to_list() == [first] * 8
    np.testing.assert_array_equal(result.trace["action"].to_list()[0], np.float32(action))
    assert set(result.evaluations["score"]) == {first}


def test_it_sees_the_raw_observation(shown):
    train(experiment("Blackjack-v1", algorithm=scripted("recording"), steps=8))
    assert [[type(x) for x in hand] for hand in shown] == [[int] * 3] * 8


def test_it_drives_a_compiled_environment():
    result = train(experiment("compiled_worlds:Gate", algorithm=scripted("anything"), steps=32))
    assert result.trace["reward"].min() == 1


def test_it_sees_a_permuted_observation_as_the_agent_does(shown):
    regimes = [regime("plain", 2), regime("turned", observation_permutation=[2, 0, 1])]
    algorithm = scripted("recording", action=5)
    train(experiment("worlds:Echo", algorithm=algorithm, steps=3, regimes=regimes))
    np.testing.assert_array_equal(shown, [[0, 10, 20], [1, 10, 20], [20, 2, 10]])


def test_it_sees_the_very_noise_that_the_agent_does(shown):
    regimes = [regime("noisy", observation_noise=0.5)]
    config = experiment("worlds:Echo", algorithm=scripted("recording", action=5), regimes=regimes)
    setup, windows = EnvSetup(compile_experiment(config)), []
    watcher = Pinned(Regime("noisy", {"observation_noise": 0.5}))
    watcher.observes, watcher.observe = True, windows.append
    driver = setup.driver(Learner(setup.algorithm()), pinned=watcher)
    driver.begin(0)
    driver.advance(64)
    np.testing.assert_array_equal(shown, windows[0].observation[:, 0])
    assert 0.3 < np.std(shown, 0)[1] < 0.7


def test_a_permuted_category_is_the_one_that_the_agent_sees(shown):
    reverse = list(range(16))[::-1]
    regimes = [regime("turned", observation_permutation=reverse)]
    train(experiment("FrozenLake-v1", algorithm=scripted("recording"), steps=1, regimes=regimes))
    assert shown == [15]


def test_a_mask_in_the_observation_follows_permuted_actions():
    regimes = [regime("turned", action_permutation=[1, 2, 3, 0])]
    kwargs, algorithm = {"convention": "observation"}, scripted("read_the_mask")
    result = train(experiment("worlds:Gate", kwargs, algorithm, regimes=regimes))
    assert result.trace["reward"].min() == 1


@pytest.mark.parametrize(("env", "kwargs"), [("Pendulum-v1", {}), ("Taxi-v4", {})])
def test_a_random_rule_resumes_exactly(tmp_path, env, kwargs):
    document = experiment(env, kwargs, scripted("anything"), steps=300)
    result = train(document, tmp_path / "whole")
    train(document, tmp_path / "cut", hooks=[StopAt(230)])
    train(document, tmp_path / "cut")
    assert_same_run(tmp_path / "whole/run", tmp_path / "cut/run")
    assert result.trace["action"].n_unique() > 3


@pytest.mark.parametrize(
    ("actions", "action", "problem"),
    [
        ("discrete", 4, "is not an action in Discrete"),
        ("discrete", 5.5, "is not an action in Discrete"),
        ("discrete", None, "returned None"),
        ("multi", [1], "is not an action in MultiDiscrete"),
        ("box", [0, float("nan")], "is not finite"),
    ],
)
def test_a_bad_action_is_named(actions, action, problem):
    with pytest.raises(RunError, match=f"step 0: .*rules:always.*{problem.split()[-1]}") as error:
        train(experiment("worlds:Echo", {"actions": actions}, scripted("always", action=action)))
    assert problem in str(error.value)


def test_a_forbidden_action_is_named():
    with pytest.raises(RunError, match="the mask forbids"):
        train(experiment("worlds:Gate", {"convention": "info"}, scripted("always", action=0)))


@pytest.mark.parametrize(
    ("algorithm", "problem"),
    [
        (scripted("absent"), "params.rule: cannot load"),
        (scripted("shown"), "params.rule: rules:shown is a list"),
        (scripted("takes_nothing"), "must take the observation"),
        (scripted("always"), "kwargs.action: is required"),
        (scripted("always", acton=1), "Did you mean 'action'"),
    ],
)
def test_a_bad_rule_is_refused_before_the_run(algorithm, problem):
    with pytest.raises(InputError, match=problem):
        train(experiment(algorithm=algorithm))
