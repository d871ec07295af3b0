"""An update's metrics as one vector, which a compiled loop carries at the cost of one array."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

import jax
import jax.numpy as jnp

from sealegs.arrays import Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class MetricVector:
    names: tuple[str, ...] = field(metadata={"static": True})
    values: Array
    """`[..., names]`"""

    @classmethod
    def mean_of(cls, metrics: Mapping[str, Array]) -> "MetricVector":
        """The mean of each metric. Those of one shape are averaged together, in one kernel."""
        means = [jnp.zeros(0, jnp.float32)]
        for _, alike in groupby(metrics.values(), jnp.shape):
            stack = jnp.stack([jnp.asarray(x, jnp.float32) for x in alike])
            means.append(stack.mean(tuple(range(1, stack.ndim))))
        return cls(tuple(metrics), jnp.concatenate(means))

    def to_dict(self) -> dict[str, Array]:
        """Each metric's mean over the leading dimensions, such as those that a scan adds."""
        means = self.values.reshape(-1, len(self.names)).mean(0)
        return dict(zip(self.names, means, strict=True))
