"""Raises errors by name, and reports them as events."""

from __future__ import annotations

import builtins
from typing import Any, NoReturn

from salt import exceptions

from .event import SaltEvent


def raise_error(name: str | None = None, args: Any = None, message: str = "") -> NoReturn:
    """Raises the exception of salt.exceptions or of Python that has a name, or else a SaltException."""
    name = name or "Exception"
    kind = getattr(exceptions, name, None) or getattr(builtins, name, None)
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        kind = exceptions.SaltException
    raise kind(*([message] if args is None else args))


def pack_exception(exc: BaseException) -> dict[str, Any]:
    return {"message": str(exc), "args": exc.args}


def fire_exception(exc: BaseException, opts: Any, job: Any = None, node: str = "minion") -> None:
    SaltEvent(listen=False).fire_event(pack_exception(exc), "_salt_error")
