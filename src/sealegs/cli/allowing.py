"""`--allow`: which modules a bundle may run."""

from typing import Annotated

import typer

Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--allow",
        metavar="MODULE",
        help="Let the bundle run this module, as --plugin does. Repeatable.",
    ),
]


def allowed_modules(plugins: list[str] | None, allow: list[str] | None) -> list[str]:
    """Load the plugins, whose modules are allowed as well as those in `allow`."""
    from sealegs.training.process import prepare_process

    prepare_process()
    from sealegs.config.plugins import load_plugins, loaded_plugins

    load_plugins(plugins or ())
    return sorted({*loaded_plugins().values(), *(allow or ())})
