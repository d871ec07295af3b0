"""Regime labels as small integers, which is how they travel through arrays."""

from array import array
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.regimes.regime import Plan, Regime

UNLABELLED = -1


class Labels:
    """Gives each label a code when it is first seen, and each origin a root."""

    def __init__(self, regimes: Iterable[Regime] = ()) -> None:
        self.codes: dict[tuple[str, str | None], int] = {}
        """By label and origin, in the order of the codes."""
        self.roots: dict[str, int] = {}
        self._root_of_code = array("i")
        for regime in regimes:
            self.code(regime.regime_id, regime.origin)

    def code(self, regime_id: str, origin: str | None = None) -> int:
        code = self.codes.get((regime_id, origin))
        if code is None:
            code = self.codes[regime_id, origin] = len(self.codes)
            self._root_of_code.append(self.roots.setdefault(origin or regime_id, len(self.roots)))
        return code

    def reported(self, info: Mapping[str, Any]) -> int:
        """The code of `info["regime"]`: a label, or a mapping or object that has a `regime_id`."""
        regime, origin = info["regime"], info.get("regime_origin")
        if type(regime) is not str:
            if regime is None:
                return UNLABELLED
            fields = regime if isinstance(regime, Mapping) else _attributes(regime)
            if isinstance(regime, Mapping) and "regime_id" not in regime:
                raise ValueError('info["regime"] is a mapping, so it needs a "regime_id"')
            origin = next((fields[key] for key in _ORIGIN_KEYS if fields.get(key)), origin)
            regime = str(fields.get("regime_id", regime))
        return self.code(regime, origin if origin is None else str(origin))

    def planned(self, plan: Plan) -> NDArray[np.int32]:
        """The code of each step of a plan."""
        starts = np.flatnonzero(np.diff(plan.current, prepend=-1))
        regimes = [plan.regimes[index] for index in plan.current[starts].tolist()]
        codes = np.array([self.code(each.regime_id, each.origin) for each in regimes], np.int32)
        return np.repeat(codes, np.diff(starts, append=len(plan.current)))

    def roots_by_code(self) -> NDArray[np.int32]:
        """For each code, the number that it shares with its aliases."""
        return np.array(self._root_of_code, np.int32)

    def state_dict(self) -> dict[str, Any]:
        return {"labels": [label for label, _ in self.codes], "origins": [x for _, x in self.codes]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.codes, self.roots, self._root_of_code = {}, {}, array("i")
        for label, origin in zip(state["labels"], state["origins"], strict=True):
            self.code(label, origin)


_ORIGIN_KEYS = ("regime_origin", "origin", "alias_of")


def _attributes(regime: object) -> dict[str, Any]:
    names = ("regime_id", *_ORIGIN_KEYS)
    return {name: getattr(regime, name) for name in names if hasattr(regime, name)}
