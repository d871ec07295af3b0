"""The documents that an experiment may hold inline: a reward specification, and a schedule."""

from sealegs.config.documents import Document
from sealegs.config.parsing.source import within
from sealegs.config.schemas.reward import RewardSpec
from sealegs.config.schemas.schedule import ScheduleConfig


def refuse_unknown_inline_keys(document: Document) -> None:
    """Their values are checked at the compile boundary, once variables and files have been read."""
    is_scheduled = document.at(("regime", "provider")) == "scheduled"
    is_own_env = str(document.at(("env", "id"))).startswith("sealegs/")
    for model, path, applies in (
        (RewardSpec, ("reward", "spec"), True),
        (ScheduleConfig, ("regime", "params", "schedule"), is_scheduled),
        (ScheduleConfig, ("env", "kwargs", "schedule"), is_own_env),
    ):
        if applies:
            with within(*path):
                model.refuse_unknown_keys(document.at(path))
