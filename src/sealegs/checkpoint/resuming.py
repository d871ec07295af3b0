"""For a training script: saving at intervals, and going on from where it stopped."""

import logging
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from sealegs.checkpoint.checkpoint import Checkpoint
from sealegs.checkpoint.errors import DamagedCheckpointError
from sealegs.checkpoint.options import CheckpointLoadResult, PathLike, local_path
from sealegs.checkpoint.rotation import CheckpointRotation, resolve_checkpoint_path, whole_number
from sealegs.extras import require

_log = logging.getLogger("sealegs.checkpoint")


class RunCheckpointer:
    """Saves a script's checkpoint every `interval` steps, and restores it when the script resumes.

    Args:
        directory: Where the rotation goes. None turns saving off. A resumed run goes on saving
            beside the checkpoint that it resumed from.
        keep_last: How many checkpoints to keep.
        exclude: Components that are never saved.
        optional: Components that are restored only if the checkpoint has them, as `exclude`'s are.
        resume_path: A checkpoint, or a rotation's directory, for `restore` to read.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        directory: PathLike | None,
        interval: int,
        keep_last: int = 2,
        exclude: Collection[str] = (),
        optional: Collection[str] = ("logger", "replay_buffer"),
        resume_path: PathLike | None = None,
    ) -> None:
        self.checkpoint, self.interval = checkpoint, interval
        self.exclude, self.optional = (
            frozenset([names] if isinstance(names, str) else names) for names in (exclude, optional)
        )
        self.resume_path: Path | None = None
        self._older: list[Path] = []
        if resume_path is not None:
            self.resume_path = latest = resolve_checkpoint_path(resume_path)
            directory = directory and latest.parent
            if latest != local_path(resume_path):
                rotated = CheckpointRotation(latest.parent, keep_last=1).checkpoints()
                self._older = list(rotated[: rotated.index(latest)])
        self.rotation = CheckpointRotation(directory, keep_last=keep_last) if directory else None
        self.step = 0
        """The step that was last saved or restored."""
        self.result: CheckpointLoadResult | None = None
        """What `restore` loaded. An immutable value, such as a count, is in its `values`."""

    def restore(self, *, map_location: Any = None) -> bool:
        """Load every component but `config`, and `rng` last. Returns whether there was a run.

        In a rotation's directory, a damaged checkpoint gives way to the one before it.
        """
        if self.resume_path is None:
            return False
        while True:
            try:
                self.result = self._load(self.resume_path, map_location)
            except DamagedCheckpointError as error:
                if not self._older:
                    raise
                self.resume_path = self._older.pop()
                _log.warning("%s Using %s instead.", error, self.resume_path.name)
            else:
                self.step = int(self.result.manifest["metadata"].get("step", 0))
                return True

    def save(self, step: int, *, force: bool = False) -> Path | None:
        """Save if `interval` steps have passed or, with `force`, if any have. Returns the path."""
        step = whole_number("step", step, least=0)
        is_due = step != self.step if force else step - self.step >= self.interval
        if self.rotation is None or not is_due:
            return None
        names = self.checkpoint.components.keys() - self.exclude
        path = self.rotation.save(
            self.checkpoint, step=step, components=names, metadata={"step": step}
        )
        self.step = step
        return path

    def _load(self, path: Path, map_location: Any) -> CheckpointLoadResult:
        saved = Checkpoint.manifest(path)["components"].keys()
        absent = {"rng", *self.optional, *self.exclude} - saved
        names = self.checkpoint.components.keys() - {"config", *absent}
        result = self.checkpoint.load(path, components=names, map_location=map_location)
        if "rng" in names:  # again, since restoring another component may have drawn from it
            self.checkpoint.load(path, components={"rng"})
        return result


def resume_config(
    cfg: Any, checkpoint_path: PathLike, *, overrides: Sequence[str] | None = None
) -> Any:
    """The checkpoint's `config` component with `overrides` applied, as OmegaConf's `DictConfig`.

    Args:
        cfg: The script's present configuration. It is returned if the checkpoint has none.
        checkpoint_path: A checkpoint, or a rotation's directory.
        overrides: Each is `key=value`. By default, the command line's under `hydra.main`.
    """
    omegaconf = require("omegaconf", extra="hydra").OmegaConf
    path = resolve_checkpoint_path(checkpoint_path)
    if (saved := Checkpoint.read_component(path, "config", default=None)) is None:
        _log.warning("%s holds no config, so the present configuration is used.", path)
        return cfg
    assignments = []
    for override in _hydra_overrides() if overrides is None else overrides:
        key, equals, _ = override.partition("=")
        if equals and {"~", "@", "/"}.isdisjoint(key):
            assignments.append(override.lstrip("+"))
        else:  # a deletion, a flag or a choice among Hydra's groups
            _log.warning("The override %r is ignored: a saved config takes key=value.", override)
    return omegaconf.merge(omegaconf.create(saved), omegaconf.from_dotlist(assignments))


def _hydra_overrides() -> list[str]:
    hydra = sys.modules.get("hydra.core.hydra_config")
    is_running = hydra is not None and hydra.HydraConfig.initialized()
    return list(hydra.HydraConfig.get().overrides.task) if hydra and is_running else []
