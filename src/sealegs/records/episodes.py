"""Episode returns from per-step rows, the same to the last bit however the rows are chunked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Episodes:
    """Episodes that ended, in the order in which they did."""

    ends: NDArray[np.int64]
    """The row of each episode's last step."""
    lengths: NDArray[np.int64]
    """Steps that its own environment took in it."""
    returns: NDArray[np.float64]


@dataclass(frozen=True)
class OpenEpisodes:
    """The episode that each environment is in the middle of."""

    lengths: NDArray[np.int64]
    returns: NDArray[np.float64]

    @classmethod
    def at_start(cls, num_envs: int) -> Self:
        return cls(np.zeros(num_envs, np.int64), np.zeros(num_envs))

    def advance(self, rows: pl.DataFrame) -> tuple[Episodes, Self]:
        """The episodes that end in `rows`, and those still open after them.

        Rows are interleaved by environment. An episode that `fresh_world` cut off has no return.
        """
        ended = (_flag(rows, "terminated") | _flag(rows, "truncated")).reshape(
            -1, len(self.lengths)
        )
        starts = np.zeros_like(ended)
        starts[1:] = ended[:-1]
        starts[np.flatnonzero(_flag(rows, "fresh_world")) // len(self.lengths)] = True

        within_copy = np.cumsum(starts, axis=0)
        carried = np.concatenate([[0], np.cumsum(within_copy[-1, :-1] + 1)])
        episode = within_copy + carried
        # bincount adds in order, so a carried sum goes on exactly as an unbroken one would.
        returns = np.bincount(
            np.concatenate([carried, episode.ravel()]),
            np.concatenate([self.returns, as_written(rows["reward"])]),
        ).astype(np.float64, copy=False)
        lengths = np.bincount(episode.ravel())
        lengths[carried] += self.lengths

        finished, last = episode[ended], episode[-1]
        return (
            Episodes(np.flatnonzero(ended), lengths[finished], returns[finished]),
            type(self)(
                np.where(ended[-1], 0, lengths[last]), np.where(ended[-1], 0, returns[last])
            ),
        )


def as_written(column: pl.Series) -> NDArray[np.float64]:
    """The numbers that a reader would find in the trace, with NaN for null.

    A single-precision number is written as its shortest decimal, which differs from its value.
    """
    if column.dtype == pl.Float32:
        column = column.cast(pl.String)
    return column.cast(pl.Float64).to_numpy()


def _flag(rows: pl.DataFrame, name: str) -> NDArray[np.bool_]:
    if name not in rows.columns:
        return np.zeros(len(rows), bool)
    column = rows[name].cast(pl.Boolean)
    return (column.fill_null(False) if column.has_nulls() else column).to_numpy()
