"""The reward that the learner gets: the environment's own, or a reward specification's."""

from collections.abc import Sequence

from sealegs.arrays import Array, Namespace
from sealegs.envs.vector.output import EnvOutput
from sealegs.rewards import RewardEngine, RewardStep


class Scorer:
    """Says which `info` keys to read, and turns them into a reward."""

    def __init__(self, reward: RewardEngine | None, info_keys: Sequence[str]) -> None:
        self._reward = reward
        self.signals = {key: f"trace.info_keys asks for info[{key!r}]" for key in info_keys}
        """The `info` keys to read, traced ones first, each with the reason that it is needed."""
        self.traced = len(self.signals)
        if reward is not None:
            self.signals |= {key: reward.explain_missing(key) for key in reward.signals}

    def score(self, xp: Namespace, output: EnvOutput) -> tuple[Array, Array]:
        """The reward, and `[..., components]` contributions to it."""
        if self._reward is None:
            return output.reward, output.signals[..., :0]
        previous = output.previous_signals
        before = xp.where(xp.isnan(previous), output.signals, previous)
        info, previous_info = (
            {key: values[..., index] for index, key in enumerate(self.signals)}
            for values in (output.signals, before)
        )
        step = RewardStep(output.reward, output.terminated, output.truncated, info, previous_info)
        reward, parts = self._reward.score(xp, step)
        return reward, xp.stack(parts, -1)
