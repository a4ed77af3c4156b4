"""Reads YAML, by Natron's own reader."""

from __future__ import annotations

from typing import Any

from .yaml import safe_load


class SaltYamlSafeLoader:
    """Has what PyYAML's load asks of its Loader."""

    def __init__(self, stream: Any, dictclass: Any = dict) -> None:
        self._stream = stream

    def get_single_data(self) -> Any:
        return safe_load(self._stream)

    def dispose(self) -> None:
        """There is nothing to release."""


load = safe_load
