"""The entry point: mounts the commands, and turns failures into messages and exit statuses."""

import importlib
import logging
import pkgutil
import sys
import traceback
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sealegs.cli import commands
from sealegs.cli.terminal import notice
from sealegs.errors import InputError, SealegsError
from sealegs.redaction import redact

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _flag(*names: str, metavar: str, text: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="DI-engine's flags")


@app.callback(invoke_without_command=True)
def _without_a_command(
    context: typer.Context,
    mode: Annotated[
        Literal["serial", "serial_onpolicy"] | None,
        _flag("-m", "--mode", metavar="MODE", text="serial, or serial_onpolicy."),
    ] = None,
    config: Annotated[
        Path | None, _flag("-c", "--config", metavar="FILE", text="A main_config to train.")
    ] = None,
    seeds: Annotated[
        list[int] | None, _flag("-s", "--seed", metavar="N", text="A run's seed. Repeatable.")
    ] = None,
    exp_name: Annotated[
        str | None, _flag("--exp-name", metavar="DIRECTORY", text="Where the run goes.")
    ] = None,
    env_step: Annotated[
        float | None, _flag("--env-step", metavar="N", text="The limit on environment steps.")
    ] = None,
    train_iter: Annotated[
        float | None, _flag("--train-iter", metavar="N", text="The limit on gradient steps.")
    ] = None,
) -> None:
    """Train agents while the world shifts, and measure which ones keep up."""
    fields = {"exp_name": exp_name, "max_env_step": env_step, "max_train_iter": train_iter}
    if command := context.invoked_subcommand:
        if seeds or any(value is not None for value in (mode, config, *fields.values())):
            raise InputError(f"DI-engine's flags go with no command. Put options after {command}")
        return
    if mode is None or config is None:
        raise InputError("give a command, or both a mode and a file: -m serial -c FILE")
    from sealegs.cli.experiment import run_serially

    run_serially(config, seeds or (), on_policy=mode == "serial_onpolicy", **fields)


for _command in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_command.name}").app)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(redact(record.getMessage()))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    notice(redact(str(message)), kind="warning", style="yellow")


def main() -> None:
    """Run the command line."""
    warnings.showwarning = _show_warning
    logger = logging.getLogger("sealegs")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="sealegs")
    except SealegsError as error:
        notice(redact(str(error)), kind="error", style="bold red")
        sys.exit(error.exit_status)
    except Exception:
        notice(redact(traceback.format_exc().rstrip()))
        sys.exit(1)
