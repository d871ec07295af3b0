"""The values of pandas and Polars, as parts that have a stored form of their own."""

import importlib
import io
import sys
from typing import Any

import numpy as np

from sealegs.checkpoint.values.arrays import UnsupportedValueError


def take_apart(value: Any) -> tuple[Any, ...] | None:
    """The name of the value's kind, and then its parts. None for any other library's value."""
    library = type(value).__module__.partition(".")[0]
    if library == "pandas":
        return _from_pandas(sys.modules[library], value)
    return _from_polars(sys.modules[library], value) if library == "polars" else None


def put_together(kind: str, *parts: Any) -> Any:
    if kind in ("polars.DataFrame", "polars.Series"):
        frame = importlib.import_module("polars").read_ipc(io.BytesIO(parts[0]))
        return frame if kind == "polars.DataFrame" else frame.to_series()
    pd: Any = importlib.import_module("pandas")
    described: Any = kind, *parts
    match described:
        case ("NA",) | ("NaT",):
            return getattr(pd, kind)
        case "Timedelta", length:
            return pd.Timedelta(length)
        case "Timestamp", utc, zone:
            instant = pd.Timestamp(utc)
            return instant if zone is None else instant.tz_localize("UTC").tz_convert(zone)
        case "Period", ordinal, frequency:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case "Interval", left, right, closed:
            return pd.Interval(left, right, closed)
        case "zoned", utc, zone:
            return pd.array(utc).tz_localize("UTC").tz_convert(zone)
        case "Categorical", codes, categories, ordered:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "array", items, dtype:
            return pd.array(items, dtype=dtype)
        case "RangeIndex", steps, name:
            return pd.RangeIndex(steps, name=name)
        case "MultiIndex", levels, codes, names:
            return pd.MultiIndex(levels, codes, names=names)
        case "Index", values, name, frequency:
            index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
            return index if frequency is None else type(index)(index, freq=frequency)
        case "Series", values, index, name, attributes:
            series = pd.Series(values, index, values.dtype, name)
            series.attrs = attributes
            return series
        case "DataFrame", columns, names, index, attributes:
            data = {n: pd.Series(x, dtype=x.dtype) for n, x in enumerate(columns)}
            frame = pd.DataFrame(data, range(len(index)))
            frame.columns, frame.index, frame.attrs = names, index, attributes
            return frame
    raise ValueError(f"{kind!r} is not a kind of value that this version of Sealegs knows")


def _from_polars(pl: Any, value: Any) -> tuple[Any, ...] | None:
    if type(value) not in (pl.DataFrame, pl.Series):
        return None
    frame = value.to_frame() if type(value) is pl.Series else value
    if pl.Object in frame.dtypes:
        raise UnsupportedValueError("a Polars column of Python objects")
    return f"polars.{type(value).__name__}", frame.write_ipc(None).getvalue()


def _from_pandas(pd: Any, value: Any) -> tuple[Any, ...] | None:
    kind, name = type(value), type(value).__name__
    if value is pd.NA or value is pd.NaT:
        return (name.removesuffix("Type"),)
    if kind is pd.Timedelta:
        return name, value.to_timedelta64()
    if kind is pd.Timestamp:
        return name, value.to_datetime64(), value.tz
    if kind is pd.Period:
        return name, int(value.ordinal), value.freqstr
    if kind is pd.Interval:
        return name, value.left, value.right, value.closed
    if kind is pd.Categorical:
        return name, np.asarray(value.codes), value.categories, bool(value.ordered)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        if isinstance(value.dtype, pd.DatetimeTZDtype):
            return "zoned", value.tz_convert(None).to_numpy(), value.tz
        return "array", value.tolist(), str(value.dtype)
    if kind is pd.RangeIndex:
        return name, range(value.start, value.stop, value.step), value.name
    if kind is pd.MultiIndex:
        return name, list(value.levels), list(map(np.asarray, value.codes)), list(value.names)
    if isinstance(value, pd.Index):
        is_regular = kind in (pd.DatetimeIndex, pd.TimedeltaIndex)
        return "Index", _values(value), value.name, value.freqstr if is_regular else None
    if kind is pd.Series:
        return name, _values(value), value.index, value.name, value.attrs
    if kind is pd.DataFrame:
        return name, [_values(x) for _, x in value.items()], value.columns, value.index, value.attrs
    return None


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
