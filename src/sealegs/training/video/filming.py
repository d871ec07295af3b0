"""Playing a run's or a bundle's policy in each regime, one after another, into a film."""

import json
import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sealegs.config.documents import Document, read_document
from sealegs.config.schemas.environment import EnvConfig, FactoryConfig
from sealegs.config.schemas.experiment import EvaluationConfig
from sealegs.config.values.frozen import thaw
from sealegs.config.values.plain_data import refuse_live_markers
from sealegs.envs.building import GYMNAX_PREFIX
from sealegs.errors import InputError, SealegsWarning, describe, suggest
from sealegs.export.files import WEIGHTS, read_manifest
from sealegs.export.writing import export_bundle
from sealegs.phrases import printable
from sealegs.records.checkpoints import find_checkpoint, read_part, saved_agent
from sealegs.regimes.regime import Regime
from sealegs.training.evaluation.bundle_run import evaluation_of
from sealegs.training.evaluation.evaluator import Evaluator
from sealegs.training.setup.env_setup import EnvSetup
from sealegs.training.setup.resolve import CompiledExperiment
from sealegs.training.video.encoding import FORMATS, Encoder
from sealegs.training.video.frames import RenderEachStep
from sealegs.trust import only_allowing

_log = logging.getLogger(__name__)

_MAX_REGIMES = 12
_DEFAULT_FPS = 30
_RECORDERS = ("RecordVideo", "HumanRendering")
"""Wrappers of the run that would write its own films again, or open a window."""


class Clip(NamedTuple):
    """One regime's part of a film."""

    regime_id: str
    steps: int
    mean_return: float


def write_video(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    config: str | os.PathLike[str] | dict[str, Any] | None = None,
    assignments: Sequence[str] = (),
    regimes: Sequence[str] = (),
    episodes: int = 1,
    max_steps: int = 500,
    fps: float | None = None,
    seed: int = 0,
    sample: bool = False,
    allow: Collection[str] = (),
    overwrite: bool = False,
) -> list[Clip]:
    """Film a frozen policy in each regime, from the same seed.

    Args:
        source: A run, a checkpoint, a saved agent or a bundle.
        output: A `.gif` or `.mp4` file.
        config: The experiment whose environment and regimes to use. By default the run's own.
        assignments: Change that experiment, as `--set` does.
        regimes: The labels to film. By default the first twelve.
        episodes: In each regime.
        max_steps: An episode is cut after this many.
        fps: By default the environment's `render_fps`.
        seed: Seeds the environment, and sampled actions.
        sample: Sample actions instead of taking the likeliest.
        allow: The modules whose code the stored run or bundle may run.
        overwrite: Replace `output` if it exists.
    """
    source, output = Path(source).expanduser(), Path(output).expanduser()
    if output.suffix.lower() not in FORMATS:
        raise InputError(f"{output}: give a file that ends in .gif or .mp4")
    if output.is_dir() or (output.exists() and not overwrite):
        raise InputError(f"{output} exists. Name another file, or replace it with --overwrite")
    if fps is not None and not 0.1 <= fps <= 1000:
        raise InputError(f"fps: give a rate from 0.1 to 1,000, not {fps}")
    plays = {"episodes": episodes, "max_episode_steps": max_steps, "seed": seed}
    settings = EvaluationConfig.parse(plays | {"actions": "sampled" if sample else "greedy"})
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(_scratch_beside(output)))
        draft = scratch / f"film{output.suffix.lower()}"
        camera = _Camera(encoder := stack.enter_context(closing(Encoder(draft))), fps)
        is_bundle = (source / WEIGHTS).exists()
        bundle = source if is_bundle else export_bundle(source, scratch / "policy")
        if config is None:  # which is then stored data
            document = _of_bundle(bundle) if is_bundle else _of_run(source)
            wrappers = ["gymnasium.wrappers", RenderEachStep.__module__]
            stack.enter_context(only_allowing([*allow, *wrappers]))
        else:
            is_mapping = isinstance(config, dict)
            document = Document(thaw(config)) if is_mapping else read_document(str(config))
        for section in ("hooks", "evaluation", "checkpoint"):
            document.data.pop(section, None)
        changes = [*assignments, "rollout.auto_reset=true", "run.device=cpu"]
        experiment = evaluation_of(bundle, document, "video", {"allow": list(allow)}, changes)
        with experiment.source.locating():
            setup = stack.enter_context(closing(_filmed_setup(experiment, camera.shoot)))
            algorithm = setup.algorithm()
            evaluator = Evaluator(setup, algorithm.policy, settings)
        params, clips = algorithm.init().params, []
        for regime in _chosen(setup, regimes):
            camera.caption = printable(regime.regime_id)
            try:
                score = evaluator.score(params, regime, algorithm.wrapper_statistics)
            except Exception:
                if camera.failure is None:
                    raise
                raise _cannot_render(experiment.env.id, camera.failure) from None
            clips.append(Clip(regime.regime_id, score.steps, score.score))
        encoder.finish()
        draft.replace(output)
    return clips


class _Camera:
    def __init__(self, encoder: Encoder, fps: float | None) -> None:
        self._encoder, self._fps, self.caption = encoder, fps, ""
        self.failure: str | None = None

    def shoot(self, env: Any) -> None:
        try:
            frame = env.render()
        except Exception as error:
            self.failure = f"its render() raised {describe(error)}"
            raise
        frame = frame[-1] if isinstance(frame, list) and frame else frame  # `rgb_array_list`
        is_image = isinstance(frame, np.ndarray) and frame.ndim == 3 and frame.shape[2] in (3, 4)
        if not is_image or frame.dtype != np.uint8 or not frame.size:
            kind = (
                f"{frame.dtype} {frame.shape}" if hasattr(frame, "dtype") else type(frame).__name__
            )
            self.failure = f"its render() gave {kind}"
            raise ValueError(self.failure)
        rate = self._fps or env.metadata.get("render_fps") or _DEFAULT_FPS
        self._encoder.add(frame, self.caption, rate)


def _scratch_beside(output: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        output.absolute().parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".", dir=output.absolute().parent)
    except OSError as error:
        raise InputError(f"{output}: cannot be written to: {error.strerror}") from None


def _of_run(run: Path) -> Document:
    if saved_agent(checkpoint := find_checkpoint(run)):
        raise InputError(f"{run} is a saved agent, which names no environment. Give --config")
    data = json.loads(read_part(checkpoint, "experiment")["config"])
    try:
        refuse_live_markers({name: x for name, x in data.items() if name in ("env", "reward")})
    except InputError as error:
        raise InputError(f"{run}: {error}. Give the experiment with --config") from None
    return Document(data)


def _of_bundle(bundle: Path) -> Document:
    manifest = read_manifest(bundle)
    origin = manifest.get("origin") or {}
    if not origin.get("env") or origin.get("wrappers") or manifest.get("variants"):
        raise InputError(f"{bundle} does not say how to build its environment. Give --config")
    _log.warning(
        "A bundle holds no regimes and no env.kwargs, so this is %s as it comes. For the run's "
        "own, give --config.",
        origin["env"],
    )
    return Document({"env": {"id": origin["env"]}})


def _filmed_setup(config: CompiledExperiment, on_frame: Callable[[Any], None]) -> EnvSetup:
    camera = {"id": f"{RenderEachStep.__module__}:RenderEachStep", "kwargs": {"on_frame": on_frame}}
    for own in config.env.each_variant().values():
        if own.id.startswith(GYMNAX_PREFIX):
            raise InputError(
                f"{own.id} cannot render. If Gymnasium has the same environment, add: "
                f"--set env.id={own.id.removeprefix(GYMNAX_PREFIX)}"
            )

    def filmed(wrappers: Sequence[FactoryConfig]) -> list[Any]:
        return [*(x.to_dict() for x in wrappers if not x.id.endswith(_RECORDERS)), camera]

    def build(**mode: str) -> EnvSetup:
        env = config.env.to_dict()
        env["wrappers"] = filmed(config.env.wrappers)
        env["kwargs"] |= mode
        for name, variant in config.env.variants.items():
            env["variants"][name]["kwargs"] |= mode
            if variant.wrappers is not None:
                env["variants"][name]["wrappers"] = filmed(variant.wrappers)
        with warnings.catch_warnings(action="ignore", category=SealegsWarning):
            return EnvSetup(config.model_copy(update={"env": EnvConfig.parse(env)}))

    try:
        return build(render_mode="rgb_array")
    except InputError as error:
        if "render_mode" not in str(error):
            raise
        return build()  # a factory without that argument may draw all the same


def _cannot_render(env_id: str, cause: str) -> InputError:
    return InputError(
        f"{env_id} cannot render: {cause}. It needs a render() that returns a uint8 array of "
        "height x width x 3, as Gymnasium's environments do with render_mode='rgb_array'"
    )


def _chosen(setup: EnvSetup, names: Sequence[str]) -> Sequence[Regime]:
    distinct = {regime.regime_id: regime for regime in setup.distinct_regimes()}
    roots = {regime.regime_id: regime.root for regime in setup.regimes}
    for name in names:
        if name not in roots:
            raise InputError(f"no regime is called {name!r}. {suggest(name, roots)}")
    if not names and len(distinct) > _MAX_REGIMES:
        _log.warning(
            "Filming the first %s of %s regimes. Choose others with --regime.",
            _MAX_REGIMES,
            f"{len(distinct):,}",
        )
    return [distinct[roots[name]] for name in names] or [*distinct.values()][:_MAX_REGIMES]
