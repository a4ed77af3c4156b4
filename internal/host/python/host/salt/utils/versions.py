"""Compares versions."""

from __future__ import annotations

import functools
import logging
import operator
import re
from typing import Any, Callable

log = logging.getLogger(__name__)

_OPERATORS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne, ">=": operator.ge, ">": operator.gt}
_RELEASE = re.compile(
    r"v?(?:(?P<epoch>\d+)!)?(?P<release>\d+(?:\.\d+)*)"
    r"(?:[-_.]?(?P<stage>alpha|beta|preview|pre|rc|a|b|c)[-_.]?(?P<pre>\d*))?"
    r"(?:(?:-(?=\d)|[-_.]?(?:post|rev|r)[-_.]?)(?P<post>\d*))?"
    r"(?:[-_.]?dev[-_.]?(?P<dev>\d*))?"
    r"(?:\+(?P<local>[a-z0-9]+(?:[-_.][a-z0-9]+)*))?"
)
# The stages of a release, in their order.
_DEVELOPMENT, _ALPHA, _BETA, _CANDIDATE, _FINAL = range(5)


@functools.total_ordering
class _Ordered:
    vstring: str
    _key: Any

    def __init__(self, vstring: str) -> None:
        raise NotImplementedError

    def _key_of(self, other: Any) -> Any:
        return (other if isinstance(other, type(self)) else type(self)(str(other)))._key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (str, _Ordered)) and self._key == self._key_of(other)

    def __lt__(self, other: Any) -> bool:
        return bool(self._key < self._key_of(other))

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self.vstring

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.vstring!r})"


class LooseVersion(_Ordered):
    """Any text. Its numbers compare as numbers, and come before words."""

    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        parts = [part for part in re.split(r"(\d+|[a-z]+)|\.", vstring) if part]
        self.version = [int(part) if part.isdecimal() else part for part in parts]
        self._key = tuple(part.zfill(8) if part.isdecimal() else part for part in map(str, self.version))


class Version(_Ordered):
    """A version as Python's packages have them, by PEP 440."""

    def __init__(self, vstring: str) -> None:
        found = _RELEASE.fullmatch(vstring.strip().lower())
        if not found:
            raise ValueError(f"{vstring!r} is not a version by PEP 440")
        self.vstring = vstring
        self.release = tuple(map(int, found["release"].split(".")))
        self.major, self.minor, self.micro = (*self.release, 0, 0)[:3]
        numbers = list(self.release)
        while numbers and not numbers[-1]:
            numbers.pop()
        post = -1 if found["post"] is None else int(found["post"] or 0)
        dev = float("inf") if found["dev"] is None else int(found["dev"] or 0)
        if found["stage"]:
            stage = {"a": _ALPHA, "b": _BETA}.get(found["stage"][0], _CANDIDATE)
        else:
            stage = _DEVELOPMENT if post < 0 and found["dev"] is not None else _FINAL
        words = re.findall("[a-z0-9]+", found["local"] or "")
        local = tuple((int(word), "") if word.isdecimal() else (-1, word) for word in words)
        self._key = (int(found["epoch"] or 0), tuple(numbers), stage, int(found["pre"] or 0), post, dev, local)


StrictVersion = parse = Version


def version_cmp(pkg1: Any, pkg2: Any, ignore_epoch: bool = False) -> int:
    """Returns -1, 0 or 1 as the first version is lower than the second, the same or higher."""
    first, second = (LooseVersion(str(pkg).split(":", 1)[-1] if ignore_epoch else str(pkg)) for pkg in (pkg1, pkg2))
    return (first > second) - (first < second)


def compare(
    ver1: Any = "", oper: str = "==", ver2: Any = "", cmp_func: Callable[..., Any] | None = None, ignore_epoch: bool = False
) -> bool:
    if oper not in _OPERATORS:
        log.error("%r is none of the operators %s", oper, " ".join(_OPERATORS))
        return False
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and bool(_OPERATORS[oper](order, 0))


def warn_until(version: Any, message: str, *args: Any, **kwargs: Any) -> None:
    """Logs a warning of deprecation. It never turns into an error, since Natron does not have Salt's releases."""
    log.warning("%s", message.replace("{version}", str(version)).replace("{date}", str(version)))


warn_until_date = warn_until
