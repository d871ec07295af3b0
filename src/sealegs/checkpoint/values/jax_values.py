"""JAX's arrays, keys and pytree nodes. JAX is imported only to read an array back."""

import importlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from sealegs.checkpoint.values.arrays import Array, Node, Table, fetch, store


def is_array(value: object) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(value, jax.Array)


def encode_array(value: Any, where: str, table: Table) -> Node:
    jax = sys.modules["jax"]
    node: Node = {"$": "jax"}
    if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        node["key"] = str(jax.random.key_impl(value))
        value = jax.random.key_data(value)
    elif value.weak_type:  # a different weak type would compile again, and may promote otherwise
        node["weak"] = True
    device = next(iter(value.devices()))
    node["device"] = f"{device.platform}:{device.id}"
    return node | store(np.asarray(value), where, table)


def decode_array(node: Node, arrays: dict[str, Array], like: Any, map_location: Any) -> Any:
    jax = importlib.import_module("jax")
    array = fetch(node, arrays)
    if jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype:
        raise ValueError(
            f"JAX would cut a saved {array.dtype} array to 32 bits. Set JAX_ENABLE_X64=1"
        )
    value = jax.device_put(array)
    if "weak" in node:
        value = _weakly_typed(jax, value, array)
    if "key" in node:
        value = jax.random.wrap_key_data(value, impl=node["key"])
    if isinstance(map_location, Mapping):
        map_location = map_location.get(node["device"])
    if map_location is not None and not callable(map_location):
        device = _device(jax, map_location)
        return value if value.devices() == {device} else jax.device_put(value, device)
    if is_array(like) and like.shape == value.shape and like.committed:
        return jax.device_put(value, like.sharding)
    return value


def _weakly_typed(jax: Any, value: Any, array: Array) -> Any:
    """JAX makes weak types only from Python numbers, or by copying the type of another array."""
    example = jax.numpy.asarray(array.dtype.type(0).item())
    if example.dtype != value.dtype:
        return value
    if array.ndim == 0:
        return jax.numpy.asarray(array.item())
    return jax.vmap(lambda item: jax.lax.full_like(example, item))(value.ravel()).reshape(
        value.shape
    )


def _device(jax: Any, target: Any) -> Any:
    if isinstance(target, jax.Device):
        return target
    platform, _, index = str(target).partition(":")
    return jax.devices(platform)[int(index or 0)]


def flatten_node(value: object) -> tuple[dict[str, Any], Any] | None:
    """A registered pytree node's children by name, and its structure. None for a leaf."""
    jax = sys.modules.get("jax")
    if jax is None or value is None or not jax.tree_util.is_tree_node(type(value)):
        return None
    children, structure = jax.tree_util.tree_flatten_with_path(
        value, is_leaf=lambda item: item is not value
    )
    named = {jax.tree_util.keystr(path, simple=True): child for path, child in children}
    return (named if len(named) == len(children) else _numbered(children)), structure


def _numbered(children: list[tuple[Any, Any]]) -> dict[str, Any]:
    return {str(index): child for index, (_, child) in enumerate(children)}
