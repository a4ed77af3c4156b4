"""Compiles pillar: any minion's on the master, and elsewhere this machine's own."""

from __future__ import annotations

from typing import Any

from natron_host import dunders
from natron_host.link import link
from salt.exceptions import SaltClientError

from .client import Client
from .utils import dictupdate


class Pillar(Client):
    def __init__(
        self,
        opts: Any,
        grains: Any,
        minion_id: str,
        saltenv: str | None = None,
        ext: Any = None,
        functions: Any = None,
        pillar_override: Any = None,
        pillarenv: str | None = None,
        extra_minion_data: Any = None,
        **options: Any,
    ) -> None:
        if ext:
            raise SaltClientError("Natron's Pillar lacks the argument ext")
        for option in ("pillar_roots", "ext_pillar"):
            if option in dunders.opts and opts.get(option, dunders.opts[option]) != dunders.opts[option]:
                raise SaltClientError(f"Natron compiles pillar with the {option} of its configuration, and cannot use others")
        self.opts, self.grains, self.minion_id = opts, grains or {}, minion_id
        self.pillar_override = pillar_override or {}
        self._environments = {"saltenv": saltenv, "pillarenv": pillarenv or opts.get("pillarenv")}

    def compile_pillar(self, ext: bool = True) -> dict[str, Any]:
        if not ext:
            raise SaltClientError("Natron cannot compile pillar without its ext_pillar")
        if dunders.opts["__role"] == "master":
            pillar = link.invoke("client", "pillar", self.minion_id, self.grains, **self._environments)
        elif self.minion_id == dunders.opts["id"] and self.grains == dunders.grains:
            pillar = link.invoke("modules", "pillar.items", **self._environments)
        else:
            raise SaltClientError("only the master can compile pillar for another id, or with other grains")
        return dict(dictupdate.update(pillar, self.pillar_override))

    fetch_pillar = compile_pillar


def get_pillar(*args: Any, funcs: Any = None, **kwargs: Any) -> Pillar:
    return Pillar(*args, **kwargs)


RemotePillar = Pillar
