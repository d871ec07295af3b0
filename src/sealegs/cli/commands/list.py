"""`sealegs list`."""

from typing import Annotated, Literal

import typer

from sealegs.cli.options import Plugins

app = typer.Typer()


@app.command("list")
def list_names(
    kind: Annotated[
        Literal[
            "backends",
            "methods",
            "reward-models",
            "providers",
            "components",
            "hooks",
            "specs",
            "environments",
        ]
        | None,
        typer.Argument(help="Without it, all of them."),
    ] = None,
    name: Annotated[
        str | None, typer.Argument(help="Show this one's params, or an environment's axes.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Show the names that a document may use."""
    from sealegs.cli.listing import print_kinds, print_one
    from sealegs.config import load_plugins

    load_plugins(plugins or ())
    if kind is not None and name is not None:
        print_one(kind, name)
    else:
        print_kinds(kind)
