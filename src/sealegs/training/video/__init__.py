"""Films of a policy in each regime."""

from sealegs.training.video.filming import Clip, write_video

__all__ = ["Clip", "write_video"]
