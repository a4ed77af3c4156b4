"""Calls runners, on the master."""

from __future__ import annotations

from typing import Any

from natron_host import dunders
from natron_host.link import link
from natron_host.loader import tables

from .client import Client
from .utils.args import parse_input

# The keys of a call's description that are not its arguments.
_ENVELOPE = ("fun", "arg", "args", "client", "eauth", "username", "password", "token")


class RunnerClient(Client):
    functions = tables["runners"]

    def __init__(self, opts: Any = None, *args: Any, **kwargs: Any) -> None:
        self.opts = dunders.opts if opts is None else opts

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

    def low(self, fun: str, low: dict[str, Any], print_event: bool = True, full_return: bool = False) -> Any:
        args = low.get("arg", low.get("args", ()))
        named = {key: value for key, value in low.items() if key not in _ENVELOPE}
        return self.cmd(fun, args, kwarg=low.get("kwarg", low.get("kwargs", named)), full_return=full_return)

    def run(self, full_return: bool = False) -> Any:
        """Calls the function that the options name, as salt-run has them."""
        return self.cmd(self.opts["fun"], self.opts.get("arg"), kwarg=self.opts.get("kwarg"), full_return=full_return)

    def get_docs(self, arg: str | None = None) -> Any:
        return link.invoke("runners", "doc.runner", *([arg] if arg else []))


Runner = RunnerClient
