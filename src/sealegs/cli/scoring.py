"""The options that `metrics`, `aggregate` and `report` share, and how they print."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from sealegs.cli.terminal import notice, out
from sealegs.errors import InputError, SettingError
from sealegs.phrases import printable

if TYPE_CHECKING:
    from sealegs.analysis import Study
    from sealegs.analysis.reporting.tables import Table

Command = TypeVar("Command", bound=Callable[..., None])

Sources = Annotated[
    list[Path], typer.Argument(metavar="DIR", help="Sweep folders, run directories or traces.")
]
Format = Annotated[
    Literal["table", "json", "csv", "markdown", "latex"], typer.Option(help="How to print.")
]

_RUN_OPTIONS: dict[str, tuple[Any, str]] = {
    "protocol": (Literal["sustained", "paper"], "Whose definitions. Default: sustained."),
    "signal": (str, "reward, return or a traced info key. Default: return, where episodes end."),
    "lower_is_better": (bool, "Score the negated signal, as for a cost."),
    "from_step": (int, "Score only the steps from this one on."),
    "upper_bound": (float, "The best value of the signal. Default: the reward's ceiling."),
    "alpha": (float, "Adapted: this share of the gap (0.632), or of the bound (paper: 0.5)."),
    "epsilon": (float, "Recovered: this near to the reference, or to the bound (paper)."),
    "tail_fraction": (float, "The part of a segment that gives its settled level. Default: 0.2."),
    "zero_shot_window": (int, "The steps that the zero-shot reward covers. Default: 10."),
    "gamma": (float, "The discount of the discounted sum. Default: 0.99."),
    "plugin": (list[str], "Import this module or file first, for its metrics. Repeatable."),
}
_FAMILY_OPTIONS: dict[str, tuple[Any, str]] = {
    "reference": (str, "The family whose settled level is the reference. Default: the best."),
    "baseline": (str, "The family that the others are compared with. Default: the first."),
    "restart": (str, "The family that restarts at every shift, for forward transfer."),
    "statistic": (Literal["mean", "iqm"], "What tables show and compare. Default: mean."),
    "include_unfinished": (bool, "Also score the runs that stopped early or failed."),
}


def with_scoring_options(*, families: bool) -> Callable[[Command], Command]:
    """Give a command's `**options` the fields of `Scoring`, with or without those of families."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        for name, (kind, text) in (_RUN_OPTIONS | (_FAMILY_OPTIONS if families else {})).items():
            option = typer.Option(_flag(name), help=text, rich_help_panel="Scoring")
            parameters.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind | None, option],
                )
            )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def study_of(sources: list[Path], options: dict[str, Any]) -> "Study":
    """Score with the options that were given."""
    from sealegs.analysis import aggregate
    from sealegs.config import load_plugins

    load_plugins(options.pop("plugin") or ())
    with errors_by_flag():
        return aggregate(sources, **{k: value for k, value in options.items() if value is not None})


@contextmanager
def errors_by_flag() -> Iterator[None]:
    """Make an error name an option as it is typed."""
    try:
        yield
    except SettingError as error:
        raise InputError(f"{_flag(str(error.path[0]))}: {error.problem}") from None


def print_summary(study: "Study") -> None:
    """Print the finding, the cautions and one table."""
    from sealegs.analysis.reporting.summary import WIDTH, summary

    width = min(out.width, WIDTH)
    out.print(summary(study, width, "`sealegs aggregate --all`"), width=width)


def print_tables(tables: list["Table"], cautions: list[str], finding: Sequence[str] = ()) -> None:
    """Print the finding and the cautions, and then tables as wide as the terminal allows."""
    from sealegs.analysis.reporting.markup import terminal

    out.print(terminal(tables, cautions, out.width, finding))


def print_text(text: str, cautions: list[str]) -> None:
    """Print text for another program, exactly, and the cautions for whoever is watching."""
    sys.stdout.buffer.write(text.encode())
    print_cautions(cautions)


def print_cautions(cautions: list[str]) -> None:
    for caution in cautions:
        notice(printable(caution), kind="caution", style="yellow")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
