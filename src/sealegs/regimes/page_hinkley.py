"""Telling that the environment has changed, from a model's errors (Page, 1954; Hinkley, 1971).

Reward moves as the agent learns, and a prediction's error far less. A batch of steps gives two
signals for each outcome: its mean error, watched both ways, and the size, watched for rises.
"""

from typing import NamedTuple, TypedDict

import numpy as np

from sealegs import dynamics_model
from sealegs.arrays import Array, Namespace, Tree
from sealegs.dynamics_model import ERROR_CLIP, Frame, Model, Transitions
from sealegs.regimes.detector_settings import DetectorSettings

BATCH_STEPS = 64

_MODEL_BATCHES, _SIGNAL_BATCHES = 1024, 64
"""How long the model remembers, and the signals' means and deviations."""
_MOST_DEVIATIONS = 5
_DOUBT = 10
"""From this much evidence on, nothing is learnt until it has faded or raised an alarm."""
_LEAST_DEVIATIONS = np.array([[0.1], [0.12]], np.float32)
"""For the two signals. A change far below these is too small to matter, however sure."""


class SignalMoments(TypedDict):
    """What one model's signals have been like. The moments are `[2, outputs]`."""

    batches: Array
    mean: Array
    variance: Array


class TestResult(NamedTuple):
    model: Model
    usual: SignalMoments
    evidence: Array
    """`[3, outputs]`: of a rise in the mean error, a rise in its size, and a fall in the mean."""
    trusted: Array
    """Whether the batch looked like more of the same, and so was learnt from."""
    alarm: Array


class PageHinkley:
    """evidence = max(0, evidence + z - tolerance), where z is a signal, standardised."""

    def __init__(self, settings: DetectorSettings, transitions: Transitions) -> None:
        self.settings, self.transitions = settings, transitions
        self.warmup_batches = -(-settings.warmup_steps // BATCH_STEPS)

    def blank(self) -> tuple[Model, SignalMoments, Array]:
        """A model, what is usual for it, and evidence, before any steps."""
        zeros = np.zeros((3, self.transitions.outputs), np.float32)
        usual = SignalMoments(batches=np.zeros((), np.float32), mean=zeros[:2], variance=zeros[:2])
        return dynamics_model.blank_model(self.transitions), usual, zeros

    def test(
        self,
        xp: Namespace,
        model: Model,
        usual: SignalMoments,
        evidence: Array,
        rows: Array,
        used: Array,
    ) -> TestResult:
        """Test the `used` ones of a batch of rows, and learn from them if they pass."""
        errors, weights = dynamics_model.errors(model, rows), used / used.sum(dtype=xp.float32)
        each = [errors.clip(-ERROR_CLIP, ERROR_CLIP), xp.log1p(errors * errors)]
        gap = xp.stack([weights.dot(signal) for signal in each]) - usual["mean"]
        z = gap / xp.sqrt(usual["variance"] + _LEAST_DEVIATIONS**2)
        z = xp.concatenate([z, -z[:1]]).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        is_ready = usual["batches"] >= self.warmup_batches
        evidence = is_ready * xp.maximum(evidence + z - self.settings.tolerance, 0)
        is_calm = (evidence.max() < _DOUBT) & (z.max() < _MOST_DEVIATIONS)
        trusted = is_calm | ~is_ready

        # A young model's errors say nothing of what is usual, so its first few are overwritten.
        unsettled = self.warmup_batches // 4
        batches = xp.minimum(usual["batches"] + 1, self.warmup_batches + _SIGNAL_BATCHES)
        share = 1 / xp.clip(batches - unsettled, 1, _SIGNAL_BATCHES)
        variance = (1 - share) * (usual["variance"] + share * gap**2)
        moved = SignalMoments(batches=batches, mean=usual["mean"] + share * gap, variance=variance)
        return TestResult(
            chosen(xp, trusted, self.learn(xp, model, rows, used), model),
            chosen(xp, trusted, moved, usual),
            evidence,
            trusted,
            evidence.max() > self.settings.threshold,
        )

    def learn(self, xp: Namespace, model: Model, rows: Array, used: Array) -> Model:
        return dynamics_model.fitted(
            xp, self.transitions, model, rows, used, _MODEL_BATCHES * len(rows)
        )


class Watch(NamedTuple):
    """The state of a `ChangeDetector`."""

    frame: Frame
    model: Model
    usual: SignalMoments
    evidence: Array


class ChangeDetector:
    """One model and its test, both begun afresh at each alarm."""

    def __init__(self, settings: DetectorSettings, observation_size: int, action_size: int) -> None:
        self._transitions = Transitions(observation_size, action_size)
        self._test = PageHinkley(settings, self._transitions)

    def init(self) -> Watch:
        return Watch(self._transitions.blank_frame(), *self._test.blank())

    def step(self, xp: Namespace, watch: Watch, batch: Tree) -> tuple[Watch, Array]:
        """The next state, and whether there is an alarm. `batch` is for `Transitions.rows`."""
        frame = self._transitions.framed(xp, watch.frame, batch[0])
        rows = self._transitions.rows(xp, frame, *batch)
        result = self._test.test(xp, *watch[1:], rows, xp.ones(len(rows), bool))
        (model, usual, evidence), alarm = self._test.blank(), result.alarm
        model, usual = (
            chosen(xp, alarm, model, result.model),
            chosen(xp, alarm, usual, result.usual),
        )
        return Watch(frame, model, usual, xp.where(alarm, evidence, result.evidence)), alarm


def chosen(xp: Namespace, condition: Array, one: Tree, other: Tree) -> Tree:
    """`where`, for two dicts of arrays."""
    return {name: xp.where(condition, one[name], other[name]) for name in one}
