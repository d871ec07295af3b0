"""`sealegs schema`."""

import json
from typing import Annotated, Literal

import typer

from sealegs.cli.options import Plugins

app = typer.Typer()


@app.command()
def schema(
    kind: Annotated[
        Literal["experiment", "sweep", "schedule", "reward"],
        typer.Argument(help="Which kind of document."),
    ] = "experiment",
    plugins: Plugins = None,
) -> None:
    """Print a JSON Schema, with which an editor completes and checks documents."""
    from sealegs.config import load_plugins
    from sealegs.config.schemas.json_schema import json_schema

    load_plugins(plugins or ())
    typer.echo(json.dumps(json_schema(kind), indent=2))
