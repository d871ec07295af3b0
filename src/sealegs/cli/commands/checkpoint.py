"""`sealegs checkpoint inspect` and `sealegs checkpoint verify`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from sealegs.cli.terminal import notice, out

app = typer.Typer()
checkpoint = typer.Typer(no_args_is_help=True, help="Look inside checkpoints, and check them.")
app.add_typer(checkpoint, name="checkpoint")

_PATH_HELP = "A checkpoint, a directory of numbered checkpoints, or a run directory."


@checkpoint.command()
def inspect(
    path: Annotated[Path, typer.Argument(help=f"{_PATH_HELP} Of several, the newest is shown.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole manifest.")] = False,
) -> None:
    """Show what a checkpoint holds, from its manifest."""
    from rich.table import Table

    from sealegs.checkpoint import Checkpoint

    path = _checkpoints_at(path)[-1]
    manifest = Checkpoint.manifest(path)
    if as_json:
        typer.echo(json.dumps(manifest, indent=2))
        return
    out.print(str(path), soft_wrap=True)
    for key in ("format", "format_version", "container", "created_at", "versions", "metadata"):
        if value := manifest.get(key):
            out.print(f"  {key}: {_shown(value)}", soft_wrap=True)
    table = Table("component", "adapter", box=None, pad_edge=False)
    for heading in ("version", "files", "size"):
        table.add_column(heading, justify="right")
    for name, record in manifest["components"].items():
        cells = (name, record["adapter"], record["adapter_version"], len(record["files"]) or "-")
        table.add_row(*map(_shown, cells), _size(record.get("fingerprints", record["files"])))
    out.print()
    out.print(table)


@checkpoint.command()
def verify(paths: Annotated[list[Path], typer.Argument(help=_PATH_HELP)]) -> None:
    """Check every file of every checkpoint against its checksum. Exits with 1 if one fails."""
    from sealegs.checkpoint import Checkpoint, CheckpointError

    status = 0
    for path in [found for given in paths for found in _checkpoints_at(given)]:
        try:
            Checkpoint.verify(path)
            checked = "checksum" in Checkpoint.manifest(path)
        except CheckpointError as error:
            notice(str(error), kind="error", style="bold red")
            status = max(status, error.exit_status)
            continue
        caveat = "" if checked else " (it can be read, but has no checksums to compare)"
        out.print(f"ok: {path}{caveat}", soft_wrap=True)
    raise typer.Exit(status)


def _checkpoints_at(path: Path) -> tuple[Path, ...]:
    from sealegs.checkpoint import CheckpointRotation
    from sealegs.records.layout import RunPaths

    for directory in filter(Path.is_dir, (path, RunPaths.in_directory(path).checkpoints)):
        if found := CheckpointRotation(directory, keep_last=1).checkpoints():
            return found
    return (path,)


def _shown(value: object) -> str:
    """Text from a file, with no control character that a terminal would obey."""
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


def _size(files: Any) -> str:
    from rich.filesize import decimal

    if not isinstance(files, dict):  # TorchRL records no sizes
        return "-"
    return decimal(sum(file["bytes"] for file in files.values()))
