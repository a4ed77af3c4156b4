"""Renders templates."""

from __future__ import annotations

import functools
from typing import Any

from natron_host.link import link
from salt.exceptions import CommandExecutionError
from salt.utils import files

# What Natron gives every template by itself.
_GIVEN = ("salt", "opts", "grains", "pillar", "saltenv")


def _render(engine: str, text: str, variables: dict[str, Any]) -> Any:
    return link.invoke("host", "render", text, engine, {key: value for key, value in variables.items() if key not in _GIVEN})


def render_jinja_tmpl(tmplstr: str, context: dict[str, Any], tmplpath: str | None = None) -> Any:
    return _render("jinja", tmplstr, context)


def _template(
    engine: str, tmplsrc: Any, from_str: bool = False, to_str: bool = False, context: Any = None, **variables: Any
) -> dict[str, Any]:
    """Returns the text, or without to_str the path of a temporary file that holds it."""
    if not from_str:
        with tmplsrc if hasattr(tmplsrc, "read") else files.fopen(tmplsrc) as source:
            tmplsrc = source.read()
    try:
        text = _render(engine, tmplsrc, {**variables, **(context or {})})
    except CommandExecutionError as error:
        return {"result": False, "data": str(error)}
    if to_str:
        return {"result": True, "data": text}
    path = files.mkstemp()
    with files.fopen(path, "w") as target:
        target.write(text)
    return {"result": True, "data": path}


JINJA, py = functools.partial(_template, "jinja"), functools.partial(_template, "py")
TEMPLATE_REGISTRY = {"jinja": JINJA, "py": py}
