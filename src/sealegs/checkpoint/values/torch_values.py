"""PyTorch's values. PyTorch is imported only to read one back."""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from sealegs.checkpoint.values.arrays import (
    CARRIED,
    NATIVE,
    Array,
    Node,
    Table,
    UnsupportedValueError,
)
from sealegs.extras import require

_SHARED_WITH_NUMPY = {f"torch.{dtype.name}" for dtype in NATIVE}


@cache
def library() -> Any:
    return require("torch", extra="torch")


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_generator(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Generator)


def encode(value: Any, where: str, table: Table) -> Node | None:
    """The node for one of PyTorch's values, or None if it is not one."""
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    if isinstance(value, torch.Tensor):
        return _encode_tensor(torch, value, where, table)
    if isinstance(value, torch.Size):
        return {"$": "torch", "size": list(value)}
    if isinstance(value, torch.dtype):
        return {"$": "torch", "dtype": str(value)}
    if isinstance(value, torch.device):
        return {"$": "torch", "device": str(value)}
    if isinstance(value, torch.Generator):
        state = table.add(where, value.get_state().numpy())
        return {"$": "torch", "generator": state, "device": str(value.device)}
    return None


def _encode_tensor(torch: Any, tensor: Any, where: str, table: Table) -> Node:
    if isinstance(tensor, torch.nn.parameter.UninitializedTensorMixin):
        return {"$": "torch", "lazy": isinstance(tensor, torch.nn.Parameter)}
    if tensor.layout is torch.sparse_coo:
        merged = tensor.detach().coalesce()
        parts = {"indices": merged.indices(), "values": merged.values()}
        nodes = [_encode_tensor(torch, part, f"{where}.{n}", table) for n, part in parts.items()]
        return {"$": "torch", "sparse": nodes, "shape": list(tensor.shape)}
    if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
        raise UnsupportedValueError("a quantized, nested or compressed sparse tensor")
    if type(tensor).__module__.partition(".")[0] not in ("torch", "tensordict"):
        raise UnsupportedValueError(f"a {type(tensor).__qualname__}, a subclass of Tensor")
    if tensor.is_meta:
        raise UnsupportedValueError("a tensor on the meta device, which has no data")
    node: Node = {"$": "tensor", **_store(torch, tensor, where, table)}
    if tensor.requires_grad:
        node["requires_grad"] = True
    if type(tensor) is not torch.Tensor and isinstance(tensor, torch.nn.Parameter):
        node["parameter"] = True
    return node


def _store(torch: Any, tensor: Any, where: str, table: Table) -> Node:
    dtype = tensor.dtype
    memory = (tensor.data_ptr(), dtype, tensor.shape, tensor.stride(), tensor.device)
    lazily_changed = tensor.is_conj() or tensor.is_neg()
    if memory in table.shared and not lazily_changed:  # tied weights are stored once
        return table.shared[memory][1]
    fields: Node = {} if tensor.is_cpu else {"device": str(tensor.device)}
    if str(dtype) in _SHARED_WITH_NUMPY:
        fields["array"] = table.add(where, tensor.numpy(force=True))
    else:
        name = str(dtype).removeprefix("torch.")
        dense = tensor.detach().cpu().resolve_conj().resolve_neg().reshape(-1).contiguous()
        carrier = dense.as_strided(dense.shape, (1,)).view(torch.uint8).numpy()
        if name in CARRIED:
            carrier = carrier.view(CARRIED[name][1]).reshape(tensor.shape)
        fields |= {"array": table.add(where, carrier, name), "dtype": name, "shape": tensor.shape}
    if tensor.numel() and not lazily_changed:
        table.shared[memory] = (tensor, fields)
    return fields


def decode_tensor(node: Node, arrays: dict[str, Array], map_location: Any) -> Any:
    torch = library()
    array = arrays[node["array"]]
    if "dtype" in node:
        tensor = from_bytes(array, node["dtype"], node["shape"])
    else:
        tensor = torch.from_numpy(array)
    if map_location is not None or "device" in node:
        tensor = place(tensor, node.get("device", "cpu"), map_location)
    if "parameter" in node:
        return torch.nn.Parameter(tensor, requires_grad="requires_grad" in node)
    return tensor.requires_grad_() if "requires_grad" in node else tensor


def decode_other(node: Node, arrays: dict[str, Array], map_location: Any) -> Any:
    torch = library()
    if "size" in node:
        return torch.Size(node["size"])
    if "dtype" in node:
        return dtype_named(node["dtype"])
    if "lazy" in node:
        return torch.nn.UninitializedParameter() if node["lazy"] else torch.nn.UninitializedBuffer()
    if "sparse" in node:
        indices, values = (decode_tensor(part, arrays, map_location) for part in node["sparse"])
        sparse = torch.sparse_coo_tensor(indices, values, node["shape"], check_invariants=True)
        return sparse.coalesce()
    if "generator" in node:
        generator = torch.Generator(node["device"])
        return generator.set_state(torch.from_numpy(arrays[node["generator"]]))
    return torch.device(node["device"])


def dtype_named(name: str) -> Any:
    dtype = vars(library()).get(name.removeprefix("torch."))
    if not isinstance(dtype, library().dtype):
        raise ValueError(f"{name!r} is not one of PyTorch's dtypes")
    return dtype


def from_bytes(memory: Array, dtype_name: str, shape: Any) -> Any:
    """A tensor over `memory`, which must be exactly its size."""
    torch, dtype = library(), dtype_named(dtype_name)
    if memory.size == 0:
        return torch.empty(0, dtype=dtype).reshape(shape)
    return torch.from_numpy(memory.reshape(-1)).view(dtype).reshape(shape)


def target_device(storage: Any, saved_device: str, map_location: Any) -> Any:
    """Where `torch.load` would put `storage`."""
    if isinstance(map_location, Mapping):
        targets = {str(source): device for source, device in map_location.items()}
        return targets.get(saved_device, saved_device)
    if callable(map_location):
        moved = map_location(storage, saved_device)
        return saved_device if moved is None else moved.device
    return saved_device if map_location is None else map_location


def place(tensor: Any, saved_device: str, map_location: Any) -> Any:
    """Move a freshly read tensor to its device."""
    target = target_device(tensor.untyped_storage(), saved_device, map_location)
    if target == "cpu":
        return tensor
    try:
        return tensor.to(library().device(target))
    except (RuntimeError, AssertionError) as error:
        raise ValueError(
            f"a tensor cannot be put on the device {target} ({error}). Pass map_location='cpu'"
        ) from error
