"""Options that several commands share."""

from typing import Annotated

import typer

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="a.b=VALUE", help="Change one setting. Repeatable."),
]
Plugins = Annotated[
    list[str] | None,
    typer.Option("--plugin", metavar="MODULE_OR_FILE", help="Import this first. Repeatable."),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Set run.seed.")]
