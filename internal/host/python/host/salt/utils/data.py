"""Nested data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from salt.utils.stringutils import to_bytes, to_str


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter) if isinstance(key, str) else key if isinstance(key, (list, tuple)) else [key]:
        number = int(step) if str(step).lstrip("-").isdigit() else None
        holders = [item for item in (data if isinstance(data, list) else [data]) if isinstance(item, Mapping)]
        found = [holder[name] for holder in holders for name in (step, number) if name is not None and name in holder]
        if not found and isinstance(data, list) and number is not None and -len(data) <= number < len(data):
            found = [data[number]]
        if not found:
            return default
        data = found[0]
    return data


traverse_dict = traverse_dict_and_list


def _convert(data: Any, leaf: Callable[[Any], Any], keep: bool, tuples: bool) -> Any:
    if isinstance(data, Mapping):
        return {_convert(key, leaf, keep, True): _convert(item, leaf, keep, tuples) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        items = [_convert(item, leaf, keep, tuples) for item in data]
        return tuple(items) if tuples and isinstance(data, tuple) else items
    try:
        return leaf(data) if isinstance(data, (str, bytes, bytearray)) else data
    except UnicodeError:
        if keep:
            return data
        raise


def decode(data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False, **options: Any) -> Any:
    return _convert(
        data, lambda s: to_str(s, encoding, errors, options.get("normalize", False)), keep, options.get("preserve_tuples", False)
    )


def encode(data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False, **options: Any) -> Any:
    return _convert(data, lambda s: to_bytes(s, encoding, errors), keep, options.get("preserve_tuples", False))


decode_dict = decode_list = decode
encode_dict = encode_list = encode


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def is_dictlist(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data: Any, **options: Any) -> dict[Any, Any]:
    packed: dict[Any, Any] = {}
    for item in data if isinstance(data, list) else [data]:
        packed.update(item if isinstance(item, dict) else {item: None})
    return packed


def compare_dicts(old: Any = None, new: Any = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def compare_lists(old: Any = None, new: Any = None) -> dict[str, list[Any]]:
    old, new = old or [], new or []
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def exactly_n(l: Any, amount: int = 1) -> bool:  # noqa: E741
    return sum(map(bool, l)) == amount


exactly_one = exactly_n
