"""A `ppo_lcm` bundle infers the regime from rewards, step for step as the live policy does."""

import numpy as np
import pytest
import worlds
from bundles import OURS, PPO, exported, onnx_session
from experiments import experiment, regime

from sealegs.algorithms.frozen import Frozen
from sealegs.errors import InputError
from sealegs.export.loading import load_bundle
from sealegs.regimes.constant import Pinned
from sealegs.regimes.regime import Regime
from sealegs.rollouts.learner import Learner

REVERSED = {"action_permutation": [1, 0]}
SCHEDULE = {"shift_mode": "cyclic", "regimes": [regime("a", 1024), regime("b", 1024, **REVERSED)]}


def lcm(folder, steps, policy=None):
    params = PPO["params"] | {"learning_rate": 0.03, "epochs": 4}
    algorithm = {"name": "ppo_lcm", "params": params, "policy": policy}
    document = experiment("worlds:Switchboard", algorithm=algorithm, regimes=SCHEDULE, steps=steps)
    return exported(document, folder, onnx=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return lcm(tmp_path_factory.mktemp("lcm"), 4096)


def live_steps(trainer, axes):
    """What the trainer's own policy sees and does in 64 greedy steps of one regime."""
    watcher, windows = Pinned(Regime("a", axes)), []
    watcher.observes, watcher.observe = True, windows.append
    setup, agent = trainer.setup, trainer.agent
    frozen = Frozen(setup.task, agent.algorithm.policy, agent.state.params, samples=False)
    driver = setup.driver(Learner(frozen), pinned=watcher)
    driver.begin(1)
    driver.advance(64)
    return windows[0].rows()


def replay(steps, act, end_episode):
    actions, reward = [], None
    for at, observation in enumerate(steps.observation):
        actions.append(act(observation, reward=reward))
        reward = steps.reward[at]
        if steps.ended[at]:
            end_episode(steps.next_observation[at], reward=reward)
            reward = None
    return actions


class Runtime:
    def __init__(self, bundle):
        self.session = onnx_session(bundle)
        (size,) = (x.shape[1] for x in self.session.get_inputs() if x.name == "memory")
        self.memory = np.zeros((1, size), np.float32)

    def act(self, observation, reward, ended=False):
        given = {"observation": observation[None], "mask": np.ones((1, 2), bool)}
        given |= {"memory": self.memory, "reward": np.float32([reward or 0]), "ended": [ended]}
        action, self.memory = self.session.run(["action", "next_memory"], given)
        return action.item()

    def end_episode(self, observation, reward):
        self.act(observation, reward, ended=True)


def assert_follows(trainer, bundle, axes):
    steps, runtime = live_steps(trainer, axes), Runtime(bundle)
    for policy in (load_bundle(bundle, allow=OURS), runtime):
        assert replay(steps, policy.act, policy.end_episode) == steps.action.tolist()
    carry = steps.carry[-1]
    np.testing.assert_allclose(runtime.memory[0, : len(carry)], carry, rtol=1e-5, atol=1e-5)
    return steps


@pytest.mark.parametrize("axes", [{}, REVERSED])
def test_the_bundle_and_onnx_follow_the_live_policy_into_either_regime(trained, axes):
    assert assert_follows(*trained, axes).reward[-30:].min() == 1


def test_it_goes_with_a_torch_module(tmp_path):
    assert_follows(*lcm(tmp_path, 2048, {"id": "torch_networks:actor_alone"}), REVERSED)


def test_reset_forgets_the_regime_and_a_missing_reward_is_refused(trained):
    policy, env = load_bundle(trained[1]), worlds.Switchboard()
    first = policy.act([1.0])
    with pytest.raises(InputError, match="infers the regime from rewards"):
        policy.act([1.0])
    policy.reset()
    observation, reward = env.reset(seed=0)[0], None
    for _ in range(30):  # in the regime where its first guess is wrong
        action = policy.act(observation, reward=reward)
        observation, reward, *_ = env.step(action if first == 0 else 1 - action)
    assert policy.act([1.0], reward=reward) == 1 - first
    policy.reset()
    assert policy.act([1.0]) == first
