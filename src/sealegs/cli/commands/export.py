"""`sealegs export`."""

from pathlib import Path
from typing import Annotated

import typer

from sealegs.cli.allowing import Allow, allowed_modules
from sealegs.cli.options import Plugins
from sealegs.cli.terminal import out

app = typer.Typer()


@app.command()
def export(
    run: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run, or one checkpoint.")],
    output: Annotated[Path, typer.Option(metavar="BUNDLE", help="The directory to make.")],
    onnx: Annotated[bool, typer.Option("--onnx", help="Also write policy.onnx.")] = False,
    plugins: Plugins = None,
    allow: Allow = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a bundle that is already there.")
    ] = False,
) -> None:
    """Write a run's policy as a bundle, which acts without the run."""
    allowed = allowed_modules(plugins, allow)
    from sealegs.export.writing import export_bundle

    bundle = export_bundle(run, output, onnx=onnx, allow=allowed, overwrite=overwrite)
    out.print(f"Bundle: {bundle}", soft_wrap=True)
