"""Captioned frames, streamed into a GIF or MP4 file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.extras import require

_GIF_PALETTE = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
"""A palette for each frame. One for the whole film would hold every frame in memory."""
FORMATS: dict[str, dict[str, Any]] = {
    ".gif": {"codec": "gif", "pix_fmt_out": "pal8", "output_params": ["-vf", _GIF_PALETTE]},
    ".mp4": {"codec": "libx264", "pix_fmt_out": "yuv420p", "output_params": ["-crf", "20"]},
}
_MAX_GIF_FPS = 50
"""Browsers play a faster GIF slowly."""
_MIN_WIDTH = 320
_CAPTION_HEIGHT = 28


class Encoder:
    """The first frame sets the size. A later one of another size is fitted into it."""

    def __init__(self, path: Path) -> None:
        self._ffmpeg = require("imageio_ffmpeg", extra="video")
        self._image, self._draw, self._ops, fonts = (
            require(f"PIL.{name}", extra="video")
            for name in ("Image", "ImageDraw", "ImageOps", "ImageFont")
        )
        self._path, self._font = path, fonts.load_default(16)
        self._writer: Any = None

    def add(self, frame: NDArray[np.uint8], caption: str, fps: float) -> None:
        picture = self._image.fromarray(frame).convert("RGB")
        if self._writer is None:
            self._open(picture.width, picture.height, fps)
        width, height = self._size
        canvas = self._image.new("RGB", (width, height + _CAPTION_HEIGHT))
        fitted = self._ops.pad(picture, self._size, self._image.Resampling.NEAREST)
        canvas.paste(fitted, (0, _CAPTION_HEIGHT))
        self._draw.Draw(canvas).text((8, 4), caption, font=self._font)
        self._writer.send(canvas.tobytes())

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _open(self, width: int, height: int, fps: float) -> None:
        scale = -(-_MIN_WIDTH // width)
        width, height = (x * scale + x * scale % 2 for x in (width, height))  # H.264 needs even
        suffix, self._size = self._path.suffix, (width, height)
        self._writer = self._ffmpeg.write_frames(
            str(self._path.absolute()),
            (width, height + _CAPTION_HEIGHT),
            fps=min(fps, _MAX_GIF_FPS) if suffix == ".gif" else fps,
            quality=None,
            macro_block_size=1,
            ffmpeg_log_level="error",
            **FORMATS[suffix],
        )
        self._writer.send(None)
