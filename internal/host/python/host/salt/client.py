"""Runs execution functions on minions, from the master, or on this machine."""

from __future__ import annotations

from typing import Any, Iterator

from natron_host import dunders
from natron_host.link import link
from natron_host.loader import tables
from salt.exceptions import SaltClientError


def _job(timeout: float | None, tgt_type: str, ret: str, kwarg: Any, options: dict[str, Any]) -> dict[str, Any]:
    if ret:
        raise SaltClientError("Natron's LocalClient lacks the argument ret")
    known = {key: options[key] for key in ("batch", "subset", "full_return") if options.get(key)}
    kind = options.get("expr_form", tgt_type)
    return {"timeout": timeout, "tgt_type": link.literal("glob") if kind == "glob" else kind, "kwarg": kwarg, **known}


class Client:
    """What every client has. It always talks to the Natron that runs the module."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.opts = dunders.opts

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"Natron's {type(self).__name__} lacks {name}")

    def destroy(self) -> None:
        """There is no connection to close."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: object) -> None:
        self.destroy()


class LocalClient(Client):
    def cmd(
        self,
        tgt: Any,
        fun: str,
        arg: Any = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        ret: str = "",
        jid: str = "",
        full_return: bool = False,
        kwarg: Any = None,
        **options: Any,
    ) -> Any:
        job = _job(timeout, tgt_type, ret, kwarg, {**options, "full_return": full_return})
        return link.invoke("runners", "salt.execute", tgt, fun, arg, **job)

    def cmd_async(
        self,
        tgt: Any,
        fun: str,
        arg: Any = (),
        tgt_type: str = "glob",
        ret: str = "",
        jid: str = "",
        kwarg: Any = None,
        **options: Any,
    ) -> Any:
        job = _job(options.get("timeout"), tgt_type, ret, kwarg, options)
        return link.invoke("client", "publish", tgt, fun, arg, **job) or 0

    def run_job(self, tgt: Any, fun: str, arg: Any = (), tgt_type: str = "glob", ret: str = "", **options: Any) -> Any:
        """Starts a job, and returns its id and its targets, or {} if there are none."""
        jid = self.cmd_async(tgt, fun, arg, tgt_type, ret, **options)
        return {"jid": jid, "minions": link.invoke("runners", "jobs.list_job", jid)["Minions"]} if jid else {}

    def cmd_full_return(self, *args: Any, **kwargs: Any) -> Any:
        return self.cmd(*args, **{**kwargs, "full_return": True})

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        for minion, answer in self.cmd_full_return(*args, **kwargs).items():
            yield {minion: answer}

    cmd_iter_no_block = cmd_iter

    def cmd_batch(
        self,
        tgt: Any,
        fun: str,
        arg: Any = (),
        tgt_type: str = "glob",
        ret: str = "",
        kwarg: Any = None,
        batch: Any = "10%",
        **options: Any,
    ) -> Iterator[dict[str, Any]]:
        for minion, answer in self.cmd(tgt, fun, arg, tgt_type=tgt_type, ret=ret, kwarg=kwarg, batch=batch, **options).items():
            yield {minion: answer}

    def cmd_subset(
        self,
        tgt: Any,
        fun: str,
        arg: Any = (),
        tgt_type: str = "glob",
        ret: str = "",
        kwarg: Any = None,
        subset: int = 3,
        **options: Any,
    ) -> Any:
        return self.cmd(tgt, fun, arg, tgt_type=tgt_type, ret=ret, kwarg=kwarg, subset=subset, **options)


class Caller(Client):
    def cmd(self, fun: str, /, *args: Any, **kwargs: Any) -> Any:
        return tables["modules"][fun](*args, **kwargs)

    function = cmd


get_local_client = LocalClient
