"""The entry point: mounts the commands, and turns failures into messages and exit statuses."""

import importlib
import logging
import pkgutil
import sys
import warnings

import typer

from sealegs.cli import commands
from sealegs.cli.terminal import notice
from sealegs.errors import SealegsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _describe() -> None:
    """Train agents while the world shifts, and measure which ones keep up."""


for _command in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_command.name}").app)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    notice(str(message), kind="warning", style="yellow")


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
        notice(str(error), kind="error", style="bold red")
        sys.exit(error.exit_status)
