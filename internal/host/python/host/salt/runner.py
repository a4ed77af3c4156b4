"""Calls runners, on the master."""

from __future__ import annotations

from typing import Any

from natron_host.loader import tables
from salt.client import Client
from salt.utils.args import parse_input


class RunnerClient(Client):
    functions = tables["runners"]

    def cmd(
        self,
        fun: str,
        arg: Any = None,
        pub_data: Any = None,
        kwarg: Any = None,
        print_event: bool = True,
        full_return: bool = False,
    ) -> Any:
        args, kwargs = parse_input(arg or (), condition=False)
        result = self.functions[fun](*args, **{**kwargs, **(kwarg or {})})
        return {"fun": fun, "return": result, "success": True} if full_return else result


Runner = RunnerClient
