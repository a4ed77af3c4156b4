"""Sends events, and reads those of the master or of a minion's local bus."""

from __future__ import annotations

import collections
import fnmatch
import functools
import time
from typing import Any, Iterator

from natron_host import dunders
from natron_host.link import link
from salt.exceptions import SaltClientError

from ..client import Client

# The tags with which Salt's own daemons answer a module's request.
_ANSWERS = ("/salt/minion/minion_", "salt/reactors/manage/")


class SaltEvent(Client):
    """Reads the events that come after it was made."""

    def __init__(self, node: Any = None, *args: Any, listen: bool = True, **kwargs: Any) -> None:
        super().__init__()
        self._on_master = dunders.opts["__role"] == "master"
        if node == "master" and not self._on_master:
            raise SaltClientError("the master's events cannot be opened on a minion; event.send sends one there")
        self._source = "client" if self._on_master else "host"
        self._after: int | None = link.invoke(self._source, "events")[0] if listen else None
        self._unread: collections.deque[dict[str, Any]] = collections.deque()

    def fire_event(self, data: Any, tag: str, timeout: Any = None) -> Any:
        if self._on_master:
            return link.invoke("runners", "event.send", tag, data)
        if tag == "fire_master":
            return self.fire_master(data["data"], data["tag"])
        return link.invoke("modules", "event.fire", data, tag)

    def fire_master(self, data: Any, tag: str, timeout: Any = None) -> Any:
        return link.invoke("modules", "event.fire_master", data, tag)

    def get_event(
        self,
        wait: float = 5,
        tag: str = "",
        full: bool = False,
        match_type: str | None = None,
        no_block: bool = False,
        **options: Any,
    ) -> Any:
        """Returns the next event of a tag, or None after the wait. A wait of 0 has no end."""
        if tag.startswith(_ANSWERS):
            raise SaltClientError(f"this waits for {tag}, which only Salt's own daemon sends")
        if self._after is None:
            self._after = link.invoke(self._source, "events")[0]
        end = time.monotonic() + (0.01 if no_block else wait or float("inf"))
        while True:
            while self._unread:
                event = self._unread.popleft()
                if fnmatch.fnmatchcase(event["tag"], tag) if match_type == "fnmatch" else event["tag"].startswith(tag):
                    return event if full else event["data"]
            if (left := end - time.monotonic()) <= 0:
                return None
            self._after, events = link.invoke(self._source, "events", self._after, min(max(left, 0.001), 5))
            self._unread.extend(events)

    def get_event_block(self) -> Any:
        return self.get_event(0, full=True)

    def get_event_noblock(self) -> Any:
        return self.get_event(full=True, no_block=True)

    def iter_events(self, tag: str = "", full: bool = False, match_type: str | None = None, **options: Any) -> Iterator[Any]:
        while True:
            yield self.get_event(0, tag, full, match_type)


get_event = MinionEvent = SaltEvent
get_master_event = MasterEvent = functools.partial(SaltEvent, "master")


def tagify(suffix: Any = "", prefix: str = "", base: str = "salt") -> str:
    parts = [base, prefix, *(suffix if isinstance(suffix, (list, tuple)) else [suffix])]
    return "/".join(str(part) for part in parts if part)
