"""The tables of functions, for code that loads them by itself."""

from __future__ import annotations

from typing import Any, Callable

from natron_host import dunders
from natron_host.loader import Functions, tables

from .minion import MasterMinion


def _table(kind: str) -> Callable[..., Functions]:
    return lambda *args, **kwargs: tables[kind]


minion_mods, states, runner, wheels, utils, serializers = map(
    _table, ("modules", "states", "runners", "wheel", "utils", "serializers")
)


def returners(*args: Any, **kwargs: Any) -> Functions:
    return MasterMinion.returners


def grains(*args: Any, **kwargs: Any) -> dict[str, Any]:
    return dunders.grains.copy()
