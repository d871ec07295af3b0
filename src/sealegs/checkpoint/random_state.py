"""The process-wide random generators, as one component."""

import importlib
import random
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

_ACCELERATORS = ("cuda", "xpu")


class GlobalRNGState:
    """Python's and NumPy's global generators and, once it is imported, PyTorch's.

    JAX has no global generator: register its keys as values.
    """

    def state_dict(self) -> dict[str, Any]:
        version, words, spare_normal = random.getstate()
        state: dict[str, Any] = {
            "python": (version, np.array(words, np.uint32), spare_normal),
            "numpy": np.random.get_state(legacy=False),
        }
        if torch := sys.modules.get("torch"):
            # As NumPy arrays, which `map_location` leaves on the CPU, where PyTorch needs them.
            state["torch_cpu"] = torch.get_rng_state().numpy()
            for name in _ACCELERATORS:
                if (device := getattr(torch, name)).is_initialized():
                    state[f"torch_{name}"] = [each.numpy() for each in device.get_rng_state_all()]
            if torch.backends.mps.is_available():
                state["torch_mps"] = torch.mps.get_rng_state().numpy()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        version, words, spare_normal = state["python"]
        random.setstate((version, tuple(np.asarray(words).tolist()), spare_normal))
        numpy_state = state["numpy"]
        if isinstance(numpy_state, tuple):  # TorchRL's: NumPy's legacy layout, around a tensor
            name, key, *rest = numpy_state
            numpy_state = (name, key.cpu().numpy().astype(np.uint32), *rest)
        np.random.set_state(numpy_state)
        if "torch_cpu" in state:
            _restore_torch(importlib.import_module("torch"), state)


def _restore_torch(torch: Any, state: Mapping[str, Any]) -> None:
    """Accelerators that this machine lacks are passed over: nothing here can draw from them."""
    torch.set_rng_state(torch.as_tensor(state["torch_cpu"]).cpu())
    for name in _ACCELERATORS:
        if saved := state.get(f"torch_{name}"):
            device = getattr(torch, name)
            for index, each in enumerate(saved[: device.device_count()]):
                device.set_rng_state(torch.as_tensor(each).cpu(), index)
    if "torch_mps" in state and torch.backends.mps.is_available():
        torch.mps.set_rng_state(torch.as_tensor(state["torch_mps"]).cpu())
