"""The `evaluation` section: the frozen policy's score on every regime, as training goes on."""

from typing import Any

import polars as pl

from sealegs.config.schemas.experiment import EvaluationConfig
from sealegs.errors import SettingError, suggest
from sealegs.training.evaluation.evaluator import Evaluator
from sealegs.training.hooks import Hook, RunningTrainer, earliest, next_multiple
from sealegs.training.setup.env_setup import EnvSetup


class EvaluationHook(Hook):
    def __init__(self, setup: EnvSetup, evaluator: Evaluator, settings: EvaluationConfig) -> None:
        self._source, self._evaluator, self._settings = setup.source, evaluator, settings
        known = {regime.regime_id: regime for regime in setup.distinct_regimes()}
        roots = {regime.regime_id: regime.root for regime in setup.regimes}
        for index, name in enumerate(settings.regimes or ()):
            if name not in roots:
                problem = f"no regime is called {name!r}. {suggest(name, roots)}"
                raise SettingError(("evaluation", "regimes", index), problem)
        wanted = dict.fromkeys(roots[name] for name in settings.regimes or roots)
        self._regimes = [known[name] for name in wanted]

    def on_start(self, trainer: RunningTrainer) -> None:
        if not trainer.resumed and self._settings.after_segments:
            self._evaluate(trainer, "start")

    def next_due(self, step: int) -> int | None:
        return earliest(
            self._next_segment_end(step), next_multiple(step, self._settings.every_steps)
        )

    def on_due(self, trainer: RunningTrainer) -> None:
        self._evaluate(trainer, "segment" if self._ends_segment(trainer.step) else "periodic")

    def on_end(self, trainer: RunningTrainer) -> None:
        if self._settings.after_segments and not self._ends_segment(trainer.step):
            self._evaluate(trainer, "segment")

    def _next_segment_end(self, step: int) -> int | None:
        return self._source.next_shift(step) if self._settings.after_segments else None

    def _ends_segment(self, step: int) -> bool:
        return self._next_segment_end(step - 1) == step

    def _evaluate(self, trainer: RunningTrainer, occasion: str) -> None:
        latest = trainer.recorder.scoreboard.latest
        when = {"step": trainer.step, "occasion": occasion, "trained_on": latest and latest[1]}
        agent = trainer.agent
        params, statistics = agent.learner.params, agent.description["wrapper_statistics"]
        scores = {x.regime_id: self._evaluator.score(params, x, statistics) for x in self._regimes}
        rows: list[dict[str, Any]] = [
            {**when, "regime_id": name, **score._asdict()} for name, score in scores.items()
        ]
        if (signal := self._settings.signal) is not None:
            rows = [x | {"score": x["info"][signal], "reward_score": x["score"]} for x in rows]
        info = pl.Struct(dict.fromkeys(trainer.config.trace.info_keys, pl.Float64))
        frame = pl.DataFrame(
            rows, schema_overrides={"trained_on": pl.String, "score": pl.Float64, "info": info}
        )
        frame = frame if info.fields else frame.drop("info")
        trainer.recorder.files["evaluations"].append(frame)
        for hook in trainer.hooks:
            hook.on_evaluations(trainer, frame)
