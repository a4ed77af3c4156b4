"""YAML, by Natron's own reader and writer."""

from __future__ import annotations

from typing import IO, Any

from natron_host.link import link
from salt.exceptions import CommandExecutionError


class YAMLError(ValueError):
    pass


def safe_load(stream: Any, Loader: Any = None) -> Any:
    try:
        return link.invoke("host", "load_yaml", stream.read() if hasattr(stream, "read") else stream)
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: Any, stream: IO[str] | None = None, default_flow_style: bool | None = None, **options: Any) -> Any:
    text = link.invoke(
        "host", "dump_yaml", data, default_flow_style, options.get("indent"), options.get("width"), options.get("sort_keys", True)
    )
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
