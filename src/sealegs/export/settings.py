"""The settings of the `bundle` backend."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from sealegs.config.parsing.source import Source
from sealegs.config.settings import Label, Natural, PathText, Settings
from sealegs.errors import InputError, SettingError
from sealegs.export.files import read_manifest


class BundleSettings(Settings):
    """An exported policy, frozen."""

    path: PathText
    """The bundle's directory: beside the document, or else in the working directory."""
    allow: list[Label] = Field(default=[])
    """The modules whose code the bundle may run."""
    actions: Literal["greedy", "sampled"] = "greedy"
    """Whether the policy takes its likeliest action or samples one."""
    seed: Natural = 0
    """Seeds sampled actions."""
    sha256: Label | None = None
    """The digest that the bundle's policy must have. When unset, the one that it has is recorded,
    so that an earlier bundle's results are never shown for a later one at the same path."""

    @classmethod
    def parse(cls, data: Any, source: Source | None = None) -> Self:
        if source and isinstance(data, Mapping) and isinstance(data.get("path"), str):
            data = {**data, "path": source.beside(data["path"])}
        return super().parse(data, source)

    @model_validator(mode="after")
    def _pin_the_policy(self) -> Self:
        try:
            manifest = read_manifest(Path(self.path).expanduser())
        except InputError as error:
            raise SettingError(("path",), str(error)) from None
        policy = [
            manifest.get(key) for key in ("weights_sha256", "policy", "observations", "actions")
        ]
        found = hashlib.sha256(json.dumps(policy, sort_keys=True).encode()).hexdigest()
        if self.sha256 not in (None, found):
            raise SettingError(("sha256",), f"{self.path} now holds another policy: {found}")
        object.__setattr__(self, "sha256", found)
        return self
