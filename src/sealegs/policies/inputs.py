"""Checking the mask and the regime that come with an observation from the user's own loop."""

from collections.abc import Sequence
from typing import Any

from sealegs.arrays import Array
from sealegs.envs.masks import flat_mask, mask_in
from sealegs.errors import InputError, suggest
from sealegs.policies.actions import Actions


def checked_mask(
    actions: Actions,
    observation: Any,
    mask: Any,
    *,
    required: bool = False,
    may_be_empty: bool = False,
) -> Array | None:
    """`[1, outputs]` flags, from `mask` or else from inside the observation, or None.

    With `may_be_empty`, as at the end of an episode, a mask that allows nothing allows everything.
    """
    if mask is None and (mask := mask_in(observation)) is None and required:
        raise InputError(
            "this policy was trained with an action mask, and without one it may choose a "
            "forbidden action. Pass mask= to act: all true if every action is allowed"
        )
    if mask is None or not actions.discrete:
        return None
    try:
        allowed = flat_mask(mask, actions.outputs)
    except ValueError as error:
        raise InputError(str(error)) from None
    if not all(allowed[choice].any() for choice in actions.groups):
        if not may_be_empty:
            raise InputError("the action mask allows no action")
        allowed[:] = True
    return allowed[None]


def regime_number(regime: str | None, regimes: Sequence[str]) -> int:
    """The position of a label among those that an oracle was trained with."""
    if regime not in regimes:
        raise InputError(
            f"this policy was told the regime in training, and regime is {regime!r}. "
            f"{suggest(regime, regimes)}"
        )
    return regimes.index(regime)
