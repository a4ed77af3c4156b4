"""Arguments."""

from __future__ import annotations

import re
import shlex
from typing import Any, Iterable

from natron_host.link import link
from salt.exceptions import SaltInvocationError


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def invalid_kwargs(invalid_kwargs: Iterable[str], raise_exc: bool = True) -> str:
    message = "there are no arguments " + ", ".join(invalid_kwargs)
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def yamlify_arg(arg: Any) -> Any:
    """Reads a word as a command line does. Event text stays as it is."""
    return link.invoke("host", "argument", arg) if isinstance(arg, str) else arg


def parse_input(args: Iterable[Any], condition: bool = True, no_parse: Any = None) -> Any:
    positional, keywords = [], {}
    for arg in args:
        named = (
            isinstance(arg, str)
            and not link.call.session.ledger.is_event(arg)
            and re.match(r"([^\d\W][\w.-]*)=(?!=)(.*)", arg, re.DOTALL)
        )
        if named:
            keywords[named[1]] = named[2] if named[1] in (no_parse or ()) else yamlify_arg(named[2])
        elif isinstance(arg, dict) and arg.get("__kwarg__") is True:
            keywords.update(clean_kwargs(**arg))
        else:
            positional.append(yamlify_arg(arg))
    if not condition:
        return positional, keywords
    return [*positional, {**keywords, "__kwarg__": True}] if keywords else positional


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def split_input(val: Any, mapper: Any = None) -> list[Any]:
    items = val if isinstance(val, list) else [word.strip() for word in str(val).split(",")]
    return list(map(mapper, items)) if mapper else items
