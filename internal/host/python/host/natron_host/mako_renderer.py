"""Renders Mako as Salt does, but knows which parts of the output the template wrote itself. The rest keeps its marks."""

from __future__ import annotations

import importlib
import posixpath
import re
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any, Iterator

from natron_host import dunders
from natron_host.link import link
from natron_host.loader import tables
from natron_host.marks import SECRET, Text
from salt.exceptions import SaltRenderError

# Matches how a value that is no string is printed.
scalar = re.compile(r"-?\d+(\.\d+)?|True|False|None").fullmatch


def mako(name: str) -> Any:
    return importlib.import_module("mako." + name)


def constants(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, FunctionType):
        yield from constants(value.__code__)
    elif isinstance(value, (CodeType, tuple)):
        for item in value.co_consts if isinstance(value, CodeType) else value:
            yield from constants(item)


class Lookup:
    """Compiles a template, and those that it includes or inherits from the tree."""

    template_args: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, saltenv: str) -> None:
        self.saltenv = saltenv
        self.templates: dict[str, Any] = {}

    def compile(self, text: str, uri: str) -> Any:
        self.templates[uri] = mako("template").Template(text, uri=uri, lookup=self, strict_undefined=True)
        return self.templates[uri]

    def adjust_uri(self, uri: str, relativeto: str) -> str:
        return uri if "://" in uri else posixpath.normpath(posixpath.join(posixpath.dirname(relativeto), uri))

    def get_template(self, uri: str, relativeto: str | None = None) -> Any:
        url = uri if "://" in uri else "salt://" + uri.lstrip("/")
        if not url.startswith(("salt://", "file://")):
            raise SaltRenderError(f"a template cannot be included from {url}")
        if not url.startswith("file://"):
            uri = "/" + url[len("salt://") :]
        if uri not in self.templates:
            text = link.invoke("modules", "cp.get_file_str", url, self.saltenv)
            if text is False:
                raise SaltRenderError(f"there is no template {url}")
            self.compile(text, uri)
        return self.templates[uri]

    def written(self) -> set[int]:
        """Returns the identities of the strings in the templates' code. An equal string may be event text."""
        members = (member for template in self.templates.values() for member in vars(template.module).values())
        return {id(text) for member in members for text in constants(member)}


def join(pieces: list[str], written: set[int]) -> str:
    ledger = link.call.session.ledger
    marker = ledger.marker()
    if marker is None:
        return "".join(pieces)
    parts: list[tuple[str, int]] = []
    known: dict[int, tuple[tuple[str, int], ...]] = {}
    for piece in filter(None, pieces):
        if id(piece) not in known:
            found = (marker(piece) or Text(((piece, 0),))).parts
            plain = id(piece) in written or (scalar(piece) and not ledger.was_given(piece))
            known[id(piece)] = tuple((part, mark & SECRET) for part, mark in found) if plain else found
        parts += known[id(piece)]
    text: str = ledger.admit(Text(tuple(parts)))
    return text


def render(text: str, saltenv: str, sls: str, variables: dict[str, Any]) -> str:
    scope = {"salt": tables["modules"], "saltenv": saltenv, "sls": sls}
    for key, shared in (("grains", dunders.grains), ("pillar", dunders.pillar), ("opts", dunders.opts)):
        scope[key] = shared.copy() if key in text else shared
    scope.update((key, value) for key, value in variables.items() if key not in ("context", "loop"))  # those are Mako's
    lookup = Lookup(saltenv)
    pieces: list[str] = []
    context = mako("runtime").Context(SimpleNamespace(write=pieces.append), **scope)
    try:
        lookup.compile(text, variables.get("tplfile") or sls.replace(".", "/") or "template").render_context(context)
    except Exception as error:
        trace = mako("exceptions").RichTraceback()
        place = f"line {trace.lineno}: " if trace.source == text else ""
        raise SaltRenderError(f"{place}{type(error).__name__}: {error}") from None
    return join(pieces, lookup.written())
