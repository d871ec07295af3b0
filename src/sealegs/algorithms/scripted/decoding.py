"""What a rule is shown when an axis distorts what the agent sees."""

from itertools import accumulate
from typing import Any

import numpy as np

from sealegs.arrays import Array
from sealegs.policies.observations import ObservationLayout, Part, replaced


def as_seen(layout: ObservationLayout, raw: Any, seen: Array) -> Any:
    """`raw`, with each part that `seen` encodes differently read back from `seen`.

    Numbers come back exactly as the agent has them. Categories, flags and pixels come back as the
    nearest value in their space, which is also all that the agent could make of them.
    """
    for part, span in zip(layout.parts, layout.slices, strict=True):
        if part.encode(np, raw).tobytes() != seen[span].tobytes():
            original = np.asarray(part.find(raw))
            raw = replaced(raw, part.path, _decoded(part, seen[span], original.dtype)[()])
    return raw


def _decoded(part: Part, values: Array, dtype: Any) -> Array:
    if part.kind == "numbers":
        return values.reshape(part.shape).copy()
    if part.kind == "categories":
        choices = [x.argmax() for x in np.split(values, list(accumulate(part.sizes))[:-1])]
        return np.add(choices, part.starts).reshape(part.shape).astype(dtype)
    if part.kind == "flags":
        return (values > 0.5).reshape(part.shape).astype(dtype)
    pixels = part.decode_image(values[None].clip(0, 1))[0] / part.scale
    return (pixels if dtype.kind == "f" else pixels.round()).astype(dtype)
