"""The tables of functions, as a minion has them."""

from __future__ import annotations

from typing import Any, Callable

from natron_host.loader import Functions, tables
from salt.exceptions import SaltClientError

from .client import Client


class _Returners(Functions):
    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name.startswith("local_cache."):
            raise SaltClientError(f"{name} would use the job cache of Salt's master; the runners jobs.* read Natron's")
        return super().__getitem__(name)


class MasterMinion(Client):
    functions = tables["modules"]
    states = tables["states"]
    utils = tables["utils"]
    serializers = tables["serializers"]
    returners = _Returners("returners")

    def gen_modules(self, *args: Any, **kwargs: Any) -> None:
        """The tables are always up to date."""


SMinion = MasterMinion
