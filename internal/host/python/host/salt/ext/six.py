"""What code that also ran on Python 2 takes from six."""

from __future__ import annotations

import builtins
import functools
import importlib
import io
import sys
from types import ModuleType
from typing import Any, Iterator, Mapping

from salt.utils.stringutils import to_bytes, to_str

PY2, PY3 = False, True
string_types, integer_types, class_types = (str,), (int,), (type,)
text_type, binary_type, unichr = str, bytes, chr
StringIO, BytesIO = io.StringIO, io.BytesIO
MAXSIZE = sys.maxsize
ensure_str = ensure_text = to_str
ensure_binary = to_bytes
print_, u = print, str


def b(text: str) -> bytes:
    return text.encode("latin-1")


def iteritems(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.items())


def iterkeys(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping)


def itervalues(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.values())


def reraise(kind: type[BaseException], error: BaseException | None, traceback: Any = None) -> None:
    raise (kind() if error is None else error).with_traceback(traceback)


def raise_from(error: BaseException, cause: BaseException | None) -> None:
    raise error from cause


class _Moved(ModuleType):
    """A module that is imported under its present name when it is first used."""

    def __init__(self, name: str, present: str) -> None:
        super().__init__(f"{__name__}.moves.{name}")
        self._present, self.__path__ = present, []
        sys.modules[self.__name__] = self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(self._present), name)


__path__: list[str] = []
moves = sys.modules[__name__ + ".moves"] = ModuleType(__name__ + ".moves")
vars(moves).update({name: vars(builtins)[name] for name in ("range", "map", "zip", "filter", "input")})
vars(moves).update(__path__=[], xrange=range, reduce=functools.reduce, StringIO=StringIO, cStringIO=StringIO, builtins=builtins)
vars(moves).update(
    shlex_quote=importlib.import_module("shlex").quote, zip_longest=importlib.import_module("itertools").zip_longest
)
_RENAMED = {
    "configparser": "configparser",
    "queue": "queue",
    "cPickle": "pickle",
    "http_client": "http.client",
    "socketserver": "socketserver",
    "urllib": "urllib",
    "urllib_parse": "urllib.parse",
}
vars(moves).update({name: _Moved(name, present) for name, present in _RENAMED.items()})
vars(moves.urllib).update({name: _Moved("urllib." + name, "urllib." + name) for name in ("parse", "request", "error")})
