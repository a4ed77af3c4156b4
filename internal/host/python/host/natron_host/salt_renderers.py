"""Calls the renderers of an installed Salt, and gives them what they expect of Salt's state compiler."""

from __future__ import annotations

import builtins
import contextlib
import io
import re
import tempfile
import traceback
from types import SimpleNamespace
from typing import Any, Callable, Iterator, NoReturn

from natron_host import dunders, loader, mako_renderer
from natron_host.installed import salt_module
from natron_host.link import link
from salt.exceptions import SaltException, SaltRenderError

# A line of pyobjects that imports a file of the tree.
IMPORT = re.compile(r"^\s*(?:from|import)\s+(salt://\S+).*")


def render(name: str, function: Callable[..., Any], source: Any, saltenv: str, sls: str, variables: dict[str, Any]) -> Any:
    if not isinstance(source, str):
        return function(source, saltenv, sls, **variables)
    if name == "mako.render":
        return mako_renderer.render(source, saltenv, sls, variables)
    if name == "pyobjects.render":
        return pyobjects(function, source, saltenv, sls, variables)
    if name == "pydsl.render":
        return pydsl(function, source, saltenv, sls, variables)
    # Salt's renderers give these to a template themselves.
    others = {key: value for key, value in variables.items() if key not in ("salt", "opts", "grains", "pillar")}
    return function(io.StringIO(source), saltenv, sls, **others)


def trust(text: str) -> None:
    """Notes that the strings in a file's code are not event text, nor the names of states that it may put together."""
    code = "\n".join(line for line in text.split("\n") if not IMPORT.match(line))
    with contextlib.suppress(SyntaxError):  # the renderer reports it
        link.call.written |= loader.literals(compile(code, "<string>", "exec", dont_inherit=True))
    for module, function in re.findall(r"(\w+)(?=\.(\w+))", code):
        link.call.written |= {state_module(module), f"{state_module(module)}.{function}"}
    link.call.written |= {"include", "extend", "require", "order"}


def state_module(name: str) -> str:
    """Returns ssh_auth for SshAuth."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


@contextlib.contextmanager
def reporting_lines(numbers: list[int]) -> Iterator[None]:
    """Says on which line of the file an error is, given the numbers of the lines that the renderer runs."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            inner.lineno for outer, inner in zip(frames, frames[1:]) if (outer.name, inner.filename) == ("render", "<string>")
        ]
        message = str(error) if isinstance(error, SaltException) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and frames[-1].name == "render":
            lines, message = [error.lineno], f"SyntaxError: {error.msg}"
        if lines and lines[0] and lines[0] <= len(numbers):
            message = f"line {numbers[lines[0] - 1]}: {message}"
        raise SaltRenderError(message) from None


def with_imports(text: str, saltenv: str) -> list[str]:
    """Returns the text of a pyobjects file, and of those that it imports."""
    texts, seen = [text], set()
    for importer in texts:
        for found in filter(None, map(IMPORT.match, importer.split("\n"))):
            if found[1] not in seen:
                seen.add(found[1])
                texts.append(link.invoke("modules", "cp.get_file_str", found[1], saltenv) or "")
    return texts


def pyobjects(function: Any, text: str, saltenv: str, sls: str, variables: dict[str, Any]) -> Any:
    """Salt would load every state module to learn its name. Here any capitalised word is one, and the run checks it."""
    objects = salt_module("utils.pyobjects")
    texts = with_imports(text, saltenv)
    for one in texts:
        trust(one)
    words = set(re.findall(r"\b[A-Z][A-Za-z0-9]*(?=\s*[.(,)])", "\n".join(texts))) - set(vars(builtins))
    dunders.context["pyobjects_states"] = {state_module(word): () for word in words}
    numbers = [number for number, line in enumerate(text.split("\n"), 1) if not IMPORT.match(line)]
    # Pillar and the state tree may each have a file of one name, so imports do not go through the shared cache.
    with tempfile.TemporaryDirectory() as folder, reporting_lines(numbers):
        function.__globals__.update(
            StateFactory=lambda module, valid_funcs: objects.StateFactory(module),
            get_file_client=lambda opts: salt_module("fileclient").get_file_client({"cachedir": folder}),
        )
        try:
            return function(io.StringIO(text), saltenv, sls, context=variables)
        finally:
            dunders.context.pop("pyobjects_states", None)
            objects.Registry.empty()  # or the next file would get the states of one that failed


class IncludedModule:
    """What pydsl's include returns. Natron renders the included file later, and apart from this one."""

    def __getattr__(self, name: str) -> NoReturn:
        raise SaltRenderError(f"Natron cannot give {name} of an included file to pydsl")


def pydsl(function: Any, text: str, saltenv: str, sls: str, variables: dict[str, Any]) -> Any:
    dsl = salt_module("utils.pydsl")
    trust(text)

    def include(self: Any, *names: str, saltenv: str = saltenv, **options: Any) -> Any:
        self.includes += [(saltenv, name) for name in names]
        return IncludedModule() if len(names) == 1 else [IncludedModule() for _ in names]

    def run_now(*args: Any, **kwargs: Any) -> NoReturn:
        raise SaltRenderError("Natron cannot run a state while pydsl renders its file")

    run = SimpleNamespace(building_highstate={}, _pydsl_all_decls={}, _pydsl_render_stack=[])
    earlier = dsl.HighState, dsl.Sls.include
    dsl.HighState, dsl.Sls.include, dsl.StateDeclaration.__call__ = SimpleNamespace(get_active=lambda: run), include, run_now
    try:
        with reporting_lines(list(range(1, text.count("\n") + 2))):
            states = function(io.StringIO(text), saltenv, sls, rendered_sls=set(), **variables)
    finally:
        dsl.HighState, dsl.Sls.include = earlier
    del states["_slsmod_" + sls]  # it holds the file's Python module, for include
    return states
