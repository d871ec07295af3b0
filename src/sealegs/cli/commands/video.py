"""`sealegs video`."""

from pathlib import Path
from typing import Annotated

import typer

from sealegs.cli.allowing import Allow, allowed_modules
from sealegs.cli.options import Assignments, Plugins
from sealegs.cli.terminal import out
from sealegs.phrases import printable

app = typer.Typer()


@app.command()
def video(
    source: Annotated[
        Path, typer.Argument(metavar="RUN_OR_BUNDLE", help="A run, a checkpoint or a bundle.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .gif or .mp4 file.")],
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The experiment to film it in. Default: the run's."),
    ] = None,
    assignments: Assignments = None,
    regimes: Annotated[
        list[str] | None,
        typer.Option("--regime", metavar="NAME", help="Film only these. Repeatable."),
    ] = None,
    episodes: Annotated[int, typer.Option(metavar="N", min=1, help="In each regime.")] = 1,
    max_steps: Annotated[
        int, typer.Option(metavar="N", min=1, help="Cut an episode after this many.")
    ] = 500,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="Default: the environment's render_fps.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds each regime's start.")] = 0,
    sample: Annotated[
        bool, typer.Option("--sample", help="Sample actions instead of taking the likeliest.")
    ] = False,
    plugins: Plugins = None,
    allow: Allow = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file that is already there.")
    ] = False,
) -> None:
    """Film a policy in each regime, as a GIF or an MP4."""
    allowed = allowed_modules(plugins, allow)
    from sealegs.training.process import prepare_process

    prepare_process(device="cpu")
    from sealegs.training.video import write_video

    clips = write_video(
        source,
        output,
        config=config,
        assignments=assignments or (),
        regimes=regimes or (),
        episodes=episodes,
        max_steps=max_steps,
        fps=fps,
        seed=seed,
        sample=sample,
        allow=allowed,
        overwrite=overwrite,
    )
    for clip in clips:
        out.out(f"{printable(clip.regime_id)}: {clip.steps:,} steps, return {clip.mean_return:.4g}")
    out.print(f"Video: {output}", soft_wrap=True)
