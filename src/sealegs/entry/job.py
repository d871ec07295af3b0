"""A compiled configuration of either kind, and training it in a given place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from sealegs.config.documents import Document
from sealegs.config.parsing.source import Mark, Source, within
from sealegs.config.python.defaults import sealed
from sealegs.config.python.exp_name import saved_definitions
from sealegs.config.python.main_config import ConfigLike, as_document, is_native
from sealegs.config.values.frozen import FrozenDict
from sealegs.entry.trained import PipelinePolicy
from sealegs.entry.translation import Translation, translate
from sealegs.errors import InputError, SettingError
from sealegs.records.layout import RunPaths
from sealegs.training.setup.resolve import CompiledExperiment, compile_experiment

if TYPE_CHECKING:
    from sealegs.training.hooks import Hook


@dataclass(frozen=True)
class Job:
    experiment: CompiledExperiment
    translation: Translation | None = None
    """None for one of Sealegs's own documents."""

    @classmethod
    def compile(cls, cfg: ConfigLike, assignments: Iterable[str] = (), /, **fields: Any) -> Self:
        """Read a configuration. Those of `fields` that are set replace its top-level ones."""
        return cls.of_document(as_document(cfg), assignments, **fields)

    @classmethod
    def of_document(cls, document: Document, assignments: Iterable[str], /, **fields: Any) -> Self:
        fields = {name: value for name, value in fields.items() if value is not None}
        if is_native(document):
            seed = fields.pop("seed", None)
            for name in fields:
                raise InputError(f"{name} goes with a main_config that has a policy section")
            return cls(compile_experiment(document, assignments, seed))
        for assignment in assignments:
            document.assign(assignment)
        for name, value in fields.items():
            document.put((name,), Document(value, Source(marks={(): Mark("argument")})))
        translation = translate(document)
        return cls(translation.experiment, translation)

    @property
    def paths(self) -> RunPaths:
        """Where the configuration says that the run goes."""
        experiment = self.experiment
        if self.translation is None:
            return experiment.paths() or experiment.default_paths()
        return self.paths_in(Path(self.translation.cfg.exp_name).expanduser())

    @property
    def has_own_reward_model(self) -> bool:
        models = self.experiment.algorithm.params.get("reward_models", ())
        return any(model["name"] == "own_class" for model in models)

    def paths_in(self, directory: Path) -> RunPaths:
        return RunPaths.in_directory(directory, compress=self.experiment.trace.compress)

    def train(
        self,
        paths: RunPaths,
        report: Callable[[str], None],
        hooks: "Iterable[Hook]" = (),
        **options: Any,
    ) -> PipelinePolicy:
        """Start, resume or extend the run at `paths`. `options` are those of `Trainer`."""
        from sealegs.entry.stopping import BestAndStop
        from sealegs.training.trainer import Trainer

        translation, hooks, cfg = self.translation, list(hooks), self._cfg_at(paths)
        if translation is not None:
            if paths.summary.exists() and not options.get("overwrite"):
                _check_stop_value(paths, translation.stop_value)
            stop = BestAndStop(paths.best_checkpoint, translation.stop_value, report)
            hooks.insert(0, stop)
            options["saved_as"] = saved_definitions(cfg)
        if self.has_own_reward_model:
            from sealegs.entry.own_reward_model import RewardModelState

            hooks.insert(0, RewardModelState())
            options["programs"] = None  # another run's would call that run's object
        with Trainer(self.experiment, paths=paths, hooks=hooks, **options) as trainer:
            if self.has_own_reward_model:
                cast(RewardModelState, hooks[0]).follow(trainer.algorithm)
            if translation is not None:
                with self.experiment.source.locating(), within("policy"):
                    translation.policy.check(trainer.setup.task)
                if translation.policy.fields.cuda and self.experiment.run.device == "cpu":
                    report("Training on the CPU. For a GPU, add run=dict(device='gpu')")
                if translation.policy.fields.multi_gpu:
                    report("Training on one device, although multi_gpu is set")
            result = trainer.train()
            if (model := cfg.get("model")) is not None:
                from sealegs.entry.own_model import load_weights

                load_weights(model, trainer.agent.learner.params)
            return PipelinePolicy(trainer, result, cfg)

    def _cfg_at(self, paths: RunPaths) -> FrozenDict:
        if self.translation is None:
            return sealed(self.experiment.to_dict())
        cfg = self.translation.cfg
        return cfg if paths == self.paths else sealed({**cfg, "exp_name": str(paths.directory)})


def _check_stop_value(paths: RunPaths, stop_value: float | None) -> None:
    """The one setting that is no part of the experiment, and so of its own check on resuming."""
    from sealegs.checkpoint import Checkpoint

    if Checkpoint.is_checkpoint(best := paths.best_checkpoint):
        was = Checkpoint.manifest(best)["metadata"]["stop_value"]
        if was != repr(stop_value):
            raise SettingError(
                ("env", "stop_value"),
                f"is {stop_value}, but {paths.directory} holds a run in which it was {was}. "
                "Give this run another exp_name, or use --overwrite to replace that one",
            )
