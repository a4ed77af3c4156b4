"""Calls wheel functions, on the master."""

from __future__ import annotations

from typing import Any

from natron_host.loader import tables
from salt.runner import RunnerClient


class WheelClient(RunnerClient):
    functions = tables["wheel"]

    def call_func(self, fun: str, /, **kwargs: Any) -> Any:
        return self.functions[fun](**kwargs)


Wheel = WheelClient
