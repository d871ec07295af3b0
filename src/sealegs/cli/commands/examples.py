"""`sealegs examples`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

import sealegs
from sealegs.cli.terminal import out
from sealegs.errors import InputError

app = typer.Typer()


@app.command()
def examples(
    directory: Annotated[Path, typer.Argument(help="A new directory.")] = Path("examples"),
) -> None:
    """Copy out the example documents and the reward templates, to run and to edit."""
    package = Path(sealegs.__file__).parent
    is_checkout = package.parent.name == "src"
    shipped = (package.parents[1] if is_checkout else package) / "examples"
    try:
        shutil.copytree(shipped, directory, ignore=shutil.ignore_patterns("__pycache__", "runs"))
        shutil.copytree(package / "rewards" / "spec_files", directory / "reward_templates")
    except FileExistsError:
        raise InputError(f"{directory} exists. Name a new directory") from None
    except OSError as error:
        raise InputError(f"{directory}: cannot be written to: {error.strerror or error}") from None
    out.print(f"Try: sealegs run --config {directory / 'cartpole.yaml'}", soft_wrap=True)
