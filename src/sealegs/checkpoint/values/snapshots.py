"""A copy of a live state that a load cannot disturb, to go back to if the load fails."""

import copy
import sys
from typing import Any

import numpy as np

from sealegs.checkpoint.values import jax_values, torch_values

IMMUTABLE = frozenset((type(None), bool, int, float, complex, str, bytes))
_HUGE_PAGE_BYTES = 4 << 20


def snapshot_of(value: Any) -> Any:
    kind = type(value)
    if kind in IMMUTABLE:
        return value
    if isinstance(value, dict):
        copied = copy.copy(value)
        for key, item in value.items():
            if type(item) not in IMMUTABLE:
                dict.__setitem__(copied, key, snapshot_of(item))
        return copied
    if kind is list or kind is tuple:
        return value[:] if IMMUTABLE.issuperset(map(type, value)) else kind(map(snapshot_of, value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return np.array(value) if isinstance(value, np.memmap) else value.copy()
    if torch_values.is_tensor(value):
        return copy_tensor(value)
    if jax_values.is_array(value):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple.__new__(kind, map(snapshot_of, value))
    try:
        return copy.deepcopy(value)
    except TypeError:  # a lock or an open file, which is better kept than lost
        return value


def copy_tensor(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if type(tensor) is not torch.Tensor or tensor.requires_grad:
        return copy.deepcopy(tensor) if tensor.is_leaf else tensor.detach().clone()
    if tensor.is_cpu and tensor.layout is torch.strided and tensor.nbytes >= _HUGE_PAGE_BYTES:
        # NumPy asks for huge pages, and page faults are most of the cost of a large copy.
        memory = np.empty(tensor.nbytes, np.uint8)
        return torch_values.from_bytes(memory, str(tensor.dtype), tensor.shape).copy_(tensor)
    return tensor.clone()
