"""Loads whose outcome is known beforehand.

To undo a load takes a copy of the live state, which doubles a large model's memory. An ordinary
PyTorch module needs none, if the saved tensors fit it and it is restored after all that can fail.
"""

import sys
from typing import Any

from sealegs.checkpoint.random_state import GlobalRNGState


def is_ordinary_optimizer(component: object) -> bool:
    """Its load takes on new tensors, and never writes to the old ones."""
    torch = sys.modules.get("torch")
    loader = getattr(type(component), "load_state_dict", None)
    return torch is not None and loader is torch.optim.Optimizer.load_state_dict


def ignores_weights(component: object) -> bool:
    """Whether its load is the same before and after a module's."""
    return type(component) is GlobalRNGState or is_ordinary_optimizer(component)


def cannot_fail(component: Any, present: Any, saved: Any) -> bool:
    """Whether `component.load_state_dict(saved)` only copies tensors into their equals."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(component, torch.nn.Module):
        return False
    return (
        type(component).load_state_dict is torch.nn.Module.load_state_dict
        and type(component).state_dict is torch.nn.Module.state_dict
        and isinstance(saved, dict)
        and isinstance(present, dict)
        and saved.keys() == present.keys()
        and all(_is_ordinary(torch, module) for module in component.modules())
        and all(_fits(torch, tensor, saved[key]) for key, tensor in present.items())
    )


def _is_ordinary(torch: Any, module: Any) -> bool:
    loaders = (torch.nn.Module._load_from_state_dict, torch.nn.BatchNorm1d._load_from_state_dict)
    return (
        type(module)._load_from_state_dict in loaders
        and type(module).set_extra_state is torch.nn.Module.set_extra_state
        and not module._load_state_dict_pre_hooks
        and not module._load_state_dict_post_hooks
        and not module._state_dict_hooks
    )


def _fits(torch: Any, live: Any, saved: Any) -> bool:
    return (
        type(live) is type(saved) is torch.Tensor
        and live.layout is saved.layout is torch.strided
        and live.dtype is saved.dtype
        and live.shape == saved.shape
        and live.is_contiguous()
        and not (live.is_inference() or saved.is_meta)
    )
