"""Reading the checkpoints that TorchRL writes.

The files are parsed here and not by TensorDict or TorchSnapshot, whose readers import the classes
and run the pickles that a file names, and pad a truncated tensor with zeros.
"""

from sealegs.checkpoint.containers import Container
from sealegs.checkpoint.from_torchrl import legacy, unified
from sealegs.checkpoint.manifest import TORCHRL_FORMAT, Manifest
from sealegs.checkpoint.options import ReadOptions
from sealegs.checkpoint.stored import Stored


def recognise(container: Container, document: Manifest, options: ReadOptions) -> Stored | None:
    """The TorchRL checkpoint in `container`, whose manifest.json says `document` if it has one."""
    if document.get("format") == TORCHRL_FORMAT:
        return unified.Unified(container, document)
    return legacy.recognise(container, options)
