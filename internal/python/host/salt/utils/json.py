"""JSON."""

from __future__ import annotations

import json
from typing import IO, Any

load, loads = json.load, json.loads


def dumps(obj: Any, **kwargs: Any) -> str:
    return json.dumps(obj, **{"ensure_ascii": False, **kwargs})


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
