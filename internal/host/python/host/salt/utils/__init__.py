"""Helpers. Each can be reached from here without an import of its own, as it usually can in Salt."""

from __future__ import annotations

import importlib
from typing import Any

# Where the helpers are that used to be in this module itself.
_MOVED = {
    "fopen": "files",
    "flopen": "files",
    "which": "path",
    "which_bin": "path",
    "is_windows": "platform",
    "is_linux": "platform",
    "is_darwin": "platform",
    "is_true": "data",
    "traverse_dict_and_list": "data",
    "clean_kwargs": "args",
    "to_str": "stringutils",
    "to_bytes": "stringutils",
}


def __getattr__(name: str) -> Any:
    if name in _MOVED:
        return getattr(importlib.import_module(f"{__name__}.{_MOVED[name]}"), name)
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ModuleNotFoundError:
        raise AttributeError(f"Natron's package salt lacks salt.utils.{name}") from None
