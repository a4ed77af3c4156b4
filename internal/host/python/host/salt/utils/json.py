"""JSON."""

from __future__ import annotations

import json
from typing import IO, Any, Mapping

load, loads = json.load, json.loads


def _plain(obj: Any) -> Any:
    """Lets __grains__, __pillar__ and __opts__ be written."""
    if isinstance(obj, Mapping):
        return dict(obj)
    raise TypeError(f"a value of the type {type(obj).__name__} cannot be written as JSON")


def dumps(obj: Any, **kwargs: Any) -> str:
    return json.dumps(obj, **{"ensure_ascii": False, "default": _plain, **kwargs})


def dump(obj: Any, fp: IO[str], **kwargs: Any) -> None:
    fp.write(dumps(obj, **kwargs))


def find_json(raw: str) -> Any:
    """Returns the first JSON value that begins a line."""
    lines = raw.splitlines()
    for start in (i for i, line in enumerate(lines) if line.lstrip().startswith(("{", "["))):
        try:
            return json.JSONDecoder().raw_decode("\n".join(lines[start:]).lstrip())[0]
        except ValueError:
            pass
    raise ValueError("the text holds no JSON")
