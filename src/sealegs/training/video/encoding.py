"""Captioned frames, streamed into a GIF or MP4 file."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.errors import RunError
from sealegs.extras import require

_GIF_PALETTE = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
"""A palette for each frame. One for the whole film would hold every frame in memory."""
FORMATS = {
    # With such palettes, FFmpeg's differences between frames come out wrong.
    ".gif": ["-vf", _GIF_PALETTE, "-gifflags", "0"],
    ".mp4": ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-crf", "20", "-movflags", "+faststart"],
}
_MAX_GIF_FPS = 50
"""Browsers play a faster GIF slowly."""
_MIN_WIDTH = 320
_CAPTION_HEIGHT = 28


class Encoder:
    """The first frame sets the size. A later one of another size is fitted into it."""

    def __init__(self, path: Path) -> None:
        self._program = require("imageio_ffmpeg", extra="video").get_ffmpeg_exe()
        self._image, self._draw, self._ops, fonts = (
            require(f"PIL.{name}", extra="video")
            for name in ("Image", "ImageDraw", "ImageOps", "ImageFont")
        )
        self._path, self._font = path, fonts.load_default(16)
        self._process: Any = None

    def add(self, frame: NDArray[np.uint8], caption: str, fps: float) -> None:
        picture = self._image.fromarray(frame).convert("RGB")
        if self._process is None:
            self._open(picture.width, picture.height, fps)
        width, height = self._size
        canvas = self._image.new("RGB", (width, height + _CAPTION_HEIGHT))
        fitted = self._ops.pad(picture, self._size, self._image.Resampling.NEAREST)
        canvas.paste(fitted, (0, _CAPTION_HEIGHT))
        self._draw.Draw(canvas).text((8, 4), caption, font=self._font)
        with suppress(BrokenPipeError):  # `finish` says why
            self._process.stdin.write(canvas.tobytes())

    def finish(self) -> None:
        """Wait until the file is whole."""
        said = self._process.communicate()[1].decode(errors="replace").strip()
        if self._process.returncode:
            raise RunError(f"FFmpeg could not write the video: {said}")

    def close(self) -> None:
        if self._process is not None and self._process.returncode is None:
            self._process.kill()
            self._process.communicate()

    def _open(self, width: int, height: int, fps: float) -> None:
        scale = -(-_MIN_WIDTH // width)
        width, height = (x * scale + x * scale % 2 for x in (width, height))  # H.264 needs even
        suffix, self._size = self._path.suffix, (width, height)
        rate = min(fps, _MAX_GIF_FPS) if suffix == ".gif" else fps
        frames = (
            f"-f rawvideo -pix_fmt rgb24 -s {width}x{height + _CAPTION_HEIGHT} -r {rate:g} -i -"
        )
        # The package's own writer forks, which can deadlock a process that has started JAX.
        self._process = subprocess.Popen(
            [
                self._program,
                "-v",
                "error",
                *frames.split(),
                *FORMATS[suffix],
                self._path.absolute(),
            ],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
