"""Dates, times and time zones."""

import datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sealegs.checkpoint.values.arrays import Node, UnsupportedValueError

TIMES: dict[str, Any] = {
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
}


def encode_time(value: Any) -> Node:
    node: Node = {"$": type(value).__name__, "text": value.isoformat()}
    if getattr(value, "tzinfo", None) is not None:
        node["zone"] = encode_zone(value.tzinfo)
    if getattr(value, "fold", 0):  # the second of the two hours that repeat when clocks go back
        node["fold"] = 1
    return node


def decode_time(node: Node) -> Any:
    value = TIMES[node["$"]].fromisoformat(node["text"])
    if "zone" in node:
        value = value.replace(tzinfo=decode_zone(node["zone"]))
    return value.replace(fold=1) if "fold" in node else value


def encode_zone(zone: datetime.tzinfo) -> Node:
    if isinstance(zone, ZoneInfo) and zone.key is not None:
        return {"$": "zone", "key": zone.key}
    if (offset := zone.utcoffset(None)) is None:  # it depends on the date
        raise UnsupportedValueError(f"in the time zone {zone!r} instead of a ZoneInfo with a key")
    return {"$": "zone", "seconds": offset.total_seconds(), "name": zone.tzname(None)}


def decode_zone(node: Node) -> datetime.tzinfo:
    if "key" in node:
        try:
            return ZoneInfo(node["key"])
        except ZoneInfoNotFoundError:
            raise ValueError(f"the time zone {node['key']!r} is unknown. Install tzdata") from None
    offset = datetime.timedelta(seconds=node["seconds"])
    unnamed = datetime.timezone(offset)
    is_named = node["name"] not in (None, unnamed.tzname(None))
    return datetime.timezone(offset, node["name"]) if is_named else unnamed
