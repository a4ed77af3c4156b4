"""Lists and changes minions' keys, on the master."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any, Dict, List

from natron_host.link import link
from natron_host.loader import tables

from .client import Client

Listing = Dict[str, List[str]]


def _call(function: str, **kwargs: Any) -> Any:
    return tables["wheel"]["key." + function](**kwargs)


class Key(Client):
    ACC = "minions"
    PEND = "minions_pre"
    REJ = "minions_rejected"
    DEN = "minions_denied"

    def __init__(self, opts: Any, io_loop: Any = None) -> None:
        self.opts = opts

    def list_keys(self) -> Listing:
        return dict(_call("list_all"))

    all_keys = list_keys

    def list_status(self, match: str) -> Listing:
        return dict(_call("list", match=match))

    def name_match(self, match: str | list[str], full: bool = False) -> Listing:
        return dict(_call("name_match", match=match))

    glob_match = name_match

    def dict_match(self, match_dict: Listing) -> Listing:
        known = self.list_keys()
        found = {
            status: [name for name in known.get(status, ()) if any(fnmatchcase(name, pattern) for pattern in patterns)]
            for status, patterns in match_dict.items()
        }
        return {status: names for status, names in found.items() if names}

    def key_str_all(self) -> dict[str, dict[str, str]]:
        return self.key_str(link.literal("*"))

    def key_str(self, match: str) -> dict[str, dict[str, str]]:
        return dict(_call("print", match=match))

    def finger(self, match: str, hash_type: str | None = None) -> dict[str, dict[str, str]]:
        return dict(_call("finger", match=match, **({"hash_type": hash_type} if hash_type else {})))

    def finger_all(self, hash_type: str | None = None) -> dict[str, dict[str, str]]:
        return self.finger(link.literal("*"), hash_type)

    def accept(
        self,
        match: str | None = None,
        match_dict: Listing | None = None,
        include_rejected: bool = False,
        include_denied: bool = False,
    ) -> Listing:
        return self._change("accept", match, match_dict, include_rejected=include_rejected, include_denied=include_denied)

    def reject(
        self,
        match: str | None = None,
        match_dict: Listing | None = None,
        include_accepted: bool = False,
        include_denied: bool = False,
    ) -> Listing:
        return self._change("reject", match, match_dict, include_accepted=include_accepted, include_denied=include_denied)

    def delete_key(self, match: str | None = None, match_dict: Listing | None = None) -> Listing:
        return self._change("delete", match, match_dict)

    def accept_all(self) -> Listing:
        self.accept(match_dict=self.list_status(link.literal("pre")))
        return self.list_keys()

    def reject_all(self) -> Listing:
        self.reject(match_dict=self.list_status(link.literal("pre")))
        return self.list_keys()

    def delete_den(self) -> Listing:
        self.delete_key(match_dict=self.list_status(link.literal("den")))
        return self.list_keys()

    def delete_all(self) -> Listing:
        self.delete_key(link.literal("*"))
        return self.list_keys()

    def _change(self, function: str, match: str | None, match_dict: Listing | None, **kwargs: bool) -> Listing:
        if match is not None:
            match_dict = self.name_match(match)
        if not match_dict or not any(match_dict.values()):
            return {}
        return dict(_call(function + "_dict", match=match_dict, **kwargs))


get_key = Key
