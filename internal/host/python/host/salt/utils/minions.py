"""Resolves targets, and tells what the master knows of its minions."""

from __future__ import annotations

from typing import Any

from natron_host.link import link
from natron_host.loader import tables

from ..cache import Cache
from ..client import Client


class CkMinions(Client):
    def __init__(self, opts: Any) -> None:
        self.opts = opts
        self.cache = Cache(opts)

    def check_minions(
        self, expr: Any, tgt_type: str = "glob", delimiter: str = ":", greedy: bool = True, fun: Any = None
    ) -> dict[str, Any]:
        """Returns the minions that a job would go to. Whatever greedy is, a minion with no grains matches no grain."""
        kind = link.literal("glob") if tgt_type == "glob" else tgt_type
        minions = list(link.invoke("client", "targets", expr, kind, link.literal(":") if delimiter == ":" else delimiter))
        named = expr.split(",") if isinstance(expr, str) else expr
        missing = sorted(set(named) - set(minions)) if tgt_type == "list" else []
        return {"minions": minions, "missing": missing, "ssh_minions": False}

    def connected_ids(self, subset: Any = None, show_ip: bool = False) -> set[Any]:
        present = tables["runners"]["manage.present"](subset=list(subset) if subset else None, show_ip=show_ip)
        return set(present.items() if show_ip else present)

    def _all_minions(self, expr: Any = None) -> dict[str, list[str]]:
        return {"minions": self._pki_minions(), "missing": []}

    def _pki_minions(self) -> list[str]:
        return self.cache.list("minions")


def get_minion_data(minion: str | None, opts: Any) -> tuple[str | None, Any, Any]:
    """Returns a minion's id, grains and pillar. With no id, the grains and pillar are those of any minion."""
    cache = Cache(opts)
    chosen = minion or next(iter(cache.list("minions")), None)
    data = cache.fetch(f"minions/{chosen}", "data") if chosen else {}
    return minion, data.get("grains"), data.get("pillar")


def mine_get(tgt: Any, fun: Any, tgt_type: str = "glob", opts: Any = None) -> Any:
    return tables["runners"]["mine.get"](tgt, fun, link.literal("glob") if tgt_type == "glob" else tgt_type)
