"""Salt's cache. The banks of minions' data are views of what the master knows, and all others are files below cachedir."""

from __future__ import annotations

import builtins
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from natron_host.link import link
from natron_host.loader import tables
from salt.exceptions import SaltCacheError

from .client import Client

# These have a key for each minion, as in Salt 3008. Before that, each minion had the bank minions/ID.
_VIEWS = ("grains", "pillar", "mine")


def _is_view(bank: str) -> bool:
    return bank.split("/")[0] in (*_VIEWS, "minions")


def _minions() -> list[str]:
    return list(link.invoke("client", "targets", link.literal("*")))


def _accepted(minion: str) -> list[str]:
    """Returns the id alone in a list, or an empty list if it has no accepted key."""
    return list(link.invoke("client", "targets", [minion], link.literal("list")))


def _view(name: str, minion: str) -> Any:
    return tables["runners"]["cache." + name](_accepted(minion), link.literal("list")).get(minion, {})


class Cache(Client):
    def __init__(self, opts: Any, cachedir: str | None = None, **kwargs: Any) -> None:
        self.opts = opts
        self.cachedir = cachedir or opts["cachedir"]

    def fetch(self, bank: str, key: str) -> Any:
        if bank == "minions" or not self.contains(bank, key):
            return {}
        if bank in _VIEWS:
            return _view(bank, key)
        if not _is_view(bank):
            return json.loads(self._path(bank, key).read_text(encoding="utf-8"))
        minion = bank.partition("/")[2]
        if key == "data":
            return {"grains": _view("grains", minion), "pillar": _view("pillar", minion)}
        return _view("mine", minion)

    def contains(self, bank: str, key: str | None = None) -> bool:
        if not _is_view(bank):
            return self._path(bank, key).exists()
        if "/" not in bank:
            return key is None or bool(_accepted(key))
        keys = self.list(bank)
        return bool(keys) if key is None else key in keys

    def list(self, bank: str) -> builtins.list[str]:
        if not _is_view(bank):
            folder = self._path(bank)
            entries = folder.iterdir() if folder.is_dir() else ()
            return sorted(entry.name if entry.is_dir() else entry.stem for entry in entries if entry.suffix != ".tmp")
        name, _, minion = bank.partition("/")
        if not minion:
            return _minions()
        return ["data", "mine"] if name == "minions" and _accepted(minion) else []

    ls = list

    def list_all(self, bank: str, include_data: bool = False) -> dict[str, Any]:
        return {key: self.fetch(bank, key) if include_data else {} for key in self.list(bank)}

    def store(self, bank: str, key: str, data: Any) -> None:
        path = self._path(bank, key)
        try:
            text = json.dumps(data)
        except (TypeError, ValueError) as error:
            raise SaltCacheError(f"{bank}/{key} cannot be stored as JSON: {error}") from None
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, suffix=".tmp", delete=False) as file:
            file.write(text)
        os.replace(file.name, path)

    def flush(self, bank: str, key: str | None = None) -> bool:
        path = self._path(bank, key)
        if not path.exists():
            return False
        if key is None:
            shutil.rmtree(path)
        else:
            path.unlink()
        return True

    def updated(self, bank: str, key: str) -> int | None:
        if _is_view(bank):
            return int(time.time()) if self.contains(bank, key) else None
        path = self._path(bank, key)
        return int(path.stat().st_mtime) if path.exists() else None

    def cache(
        self, bank: str, key: str, fun: Callable[..., Any], loop_fun: Callable[[Any], Any] | None = None, **kwargs: Any
    ) -> Any:
        """Returns what is stored, or else what fun gives, which is then stored for expire seconds."""
        updated = self.updated(bank, key)
        if updated is not None and time.time() - updated <= kwargs.get("expire", 86400):
            return self.fetch(bank, key)
        data = fun(**kwargs)
        if loop_fun is not None:
            data = [loop_fun(item) for item in data]
        self.store(bank, key, data)
        return data

    def _path(self, bank: str, key: str | None = None) -> Path:
        if _is_view(bank):
            raise SaltCacheError(f"the bank {bank} can only be read; see the runners cache.clear_*")
        parts = bank.split("/") + ([] if key is None else f"{key}.json".split("/"))
        if {"", ".", ".."}.intersection(parts):
            raise SaltCacheError(f"{'/'.join(parts)!r} has a part that is empty, . or ..")
        return Path(self.cachedir, "banks", *parts)


factory = Cache
