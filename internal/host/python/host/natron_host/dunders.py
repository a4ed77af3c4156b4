"""What modules know as __grains__, __pillar__, __opts__ and __context__. Each stands for the current call's."""

from __future__ import annotations

import copy
from typing import Any, Iterator, MutableMapping

from natron_host.link import link
from natron_host.marks import Text


class Unread:
    """A value of which the call has no copy yet."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Proxy(MutableMapping[Any, Any]):
    def entries(self) -> dict[Any, Any]:
        return link.call.session.context

    def __getitem__(self, key: Any) -> Any:
        entries = self.entries()
        value = entries[key]
        if type(value) is Unread:
            value = entries[key] = link.call.session.ledger.admit(value.value)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries()[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.entries()[key]

    def __contains__(self, key: object) -> bool:
        return key in self.entries()

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self.entries()))

    def __len__(self) -> int:
        return len(self.entries())

    def __repr__(self) -> str:
        return repr(self.copy())

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(self.copy(), memo)

    def copy(self) -> dict[Any, Any]:
        return dict(self)

    __copy__ = copy

    def value(self) -> dict[Any, Any]:
        """Returns the dict itself, for Salt's code to read and write."""
        for key in self:
            self[key]  # reading admits it
        return self.entries()


class Shared(Proxy):
    """A dict that Natron sends only when it has changed. What a call writes to it ends with the call."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._held: dict[Any, Unread] = {}
        self._marked_keys: list[Text] = []

    def entries(self) -> dict[Any, Any]:
        call = link.call
        if self._name not in call.views:
            with link.turn:
                self._refresh()
                view: dict[Any, Any] = dict(self._held)
                for key in self._marked_keys:
                    view[call.session.ledger.admit(key)] = view.pop(key)
            if self._name == "opts":
                view["test"] = call.test
            call.views[self._name] = view
        entries: dict[Any, Any] = call.views[self._name]
        return entries

    def _refresh(self) -> None:
        fresh = link.ask(("data", self._name))
        if fresh is not None:
            defaults = link.settings["opts"] if self._name == "opts" else {}
            self._held = {key: Unread(value) for key, value in {**defaults, **fresh}.items()}
            self._marked_keys = [key for key in fresh if type(key) is Text]


context, grains, pillar, opts = Proxy(), Shared("grains"), Shared("pillar"), Shared("opts")
