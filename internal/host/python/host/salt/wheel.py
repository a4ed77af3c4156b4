"""Calls wheel functions, on the master."""

from __future__ import annotations

from typing import Any

from natron_host.loader import tables
from salt.exceptions import SaltClientError

from .runner import RunnerClient


class WheelClient(RunnerClient):
    functions = tables["wheel"]

    def call_func(self, fun: str, /, **kwargs: Any) -> Any:
        return self.functions[fun](**kwargs)

    def get_docs(self, arg: str | None = None) -> Any:
        raise SaltClientError("Natron's WheelClient lacks get_docs; its manual lists the wheel functions")


Wheel = WheelClient
