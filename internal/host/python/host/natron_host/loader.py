"""Loads custom modules and templates, and finds functions by name."""

from __future__ import annotations

import builtins
import collections
import functools
import importlib
import linecache
import os
import re
import sys
import traceback
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable, Iterator, Mapping

from natron_host import dunders, installed
from natron_host.link import link

PREFIX = "salt.loaded."


class Declined(Exception):
    """A module's __virtual__ said no."""


class Missing(KeyError):
    """There is no such function."""

    def __str__(self) -> str:
        return str(self.args[0])


class Functions(Mapping[str, Callable[..., Any]]):
    """The functions of a kind, as __salt__ has them. Custom ones are called in this process."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._found: dict[str, Callable[..., Any]] = {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name in self._found:
            return self._found[name]
        place = link.ask(("find", self._kind, name))
        if isinstance(place, str):
            return self._own_utility(name, place)
        function: Callable[..., Any]
        # While a module loads, the built-in functions that it is to replace are still there.
        if place is True or place[1] in _loading:
            function = functools.partial(call_state if self._kind == "states" else link.invoke, self._kind, name)
            vars(function).update(__module__=__name__, __name__=name.partition(".")[2])
        else:
            function = load(*place)[name]
        if not _loading:
            self._found[name] = function
        return function

    def _own_utility(self, name: str, reason: str) -> Callable[..., Any]:
        module, _, attribute = name.partition(".")
        try:
            if self._kind == "utils":
                function: Callable[..., Any] = getattr(importlib.import_module("salt.utils." + module), attribute)
                return function
        except (ImportError, AttributeError):
            pass
        raise Missing(reason)

    def __getattr__(self, module: str) -> Namespace:
        if module.startswith("_"):
            raise AttributeError(module)
        return Namespace(self, module)

    def __iter__(self) -> Iterator[str]:
        return iter(link.ask(("names", self._kind)))

    def __len__(self) -> int:
        return len(link.ask(("names", self._kind)))

    def __bool__(self) -> bool:
        return True

    def value(self) -> Functions:
        return self

    def _load_all(self) -> None:
        """Does nothing: Salt's modules call this before they look for a function, which here loads what it needs."""

    def missing_fun_string(self, name: str) -> str:
        reason = link.ask(("find", self._kind, name))
        return reason if isinstance(reason, str) else ""


class Namespace:
    """The "cmd" of __salt__.cmd.run."""

    def __init__(self, functions: Functions, module: str) -> None:
        self._functions, self._module = functions, module

    def __getattr__(self, name: str) -> Callable[..., Any]:
        try:
            return self._functions[f"{self._module}.{name}"]
        except Missing as error:
            raise AttributeError(str(error)) from None


def call_state(kind: str, function: str, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a built-in state. A module can turn a run into a dry one, and never the reverse."""
    return link.invoke(kind, function, bool(dunders.opts.get("test")), *args, **kwargs)


tables = {kind: Functions(kind) for kind in ("modules", "states", "runners", "wheel", "utils", "returners", "serializers")}
common: dict[str, Any] = {
    "__salt__": tables["modules"],
    "__states__": tables["states"],
    "__runners__": tables["runners"],
    "__runner__": tables["runners"],  # as rosters name it
    "__utils__": tables["utils"],
    "__ret__": tables["returners"],
    "__opts__": dunders.opts,
    "__grains__": dunders.grains,
    "__pillar__": dunders.pillar,
    "__context__": dunders.context,
}
_functions: dict[str, dict[str, Callable[..., Any]]] = {}
_loading: set[str] = set()
# For written: the strings that it has found, the code that it has yet to read, and the imported modules that it has seen.
_written: set[str] = set()
_unread: dict[str, CodeType] = {}
_searched: set[str] = set()


def prepare() -> None:
    """Makes _utils importable, and gives the dunders to what is imported in the ordinary way."""
    if installed.active:
        common.update(__proxy__={}, __serializers__=tables["serializers"])
        vars(builtins).update(__running__={}, __lowstate__=[], __instance_id__=str(link.pid))
        installed.prepare(common)
        _searched.update(name for name in sys.modules if not name.startswith("salt.modules."))  # these count while they run
    sys.path += link.settings["utils"]
    vars(builtins).update(common)
    globals().update(common)  # Salt's states look for the dunders in the module of a function, which may be built in


def load(kind: str, path: str, from_salt: bool = False) -> dict[str, Callable[..., Any]]:
    """Returns a module's functions by their full names."""
    if from_salt:
        forget_machine()
    if path in _functions:
        return _functions[path]
    folder, stem = os.path.split(path[: -len(".py")])
    package = [folder] if stem == "__init__" else []
    if package:
        folder, stem = os.path.split(folder)
    module = ModuleType(f"{PREFIX}{'int' if from_salt else 'ext'}.{kind}.{stem}")
    own_dunders = {**common, "__salt__": tables["runners" if kind == "runners" else "modules"]}
    if from_salt and kind != "runners":
        from natron_host.providers import SaltFunctions

        own_dunders["__salt__"] = SaltFunctions(path, stem, vars(module))
    vars(module).update(own_dunders, __file__=path)
    if package:
        vars(module).update(__path__=package, __package__=module.__name__)
    importlib.invalidate_caches()  # what it failed to import may have been installed since
    sys.modules[module.__name__] = module
    # Beside Salt's modules lie many that are named as libraries are, and would be imported in their place.
    neighbours = [] if from_salt else [folder]
    sys.path += neighbours
    _loading.add(path)
    try:
        code = installed.compile_file(path) if from_salt else compile_file(path)
        _unread[path] = code
        exec(code, vars(module))
        if installed.active:
            restore_dunders(module, own_dunders)
        if isinstance(vars(module).get("__init__"), FunctionType):
            vars(module)["__init__"](dunders.opts)
        functions = exported(module, virtual_name(module, stem), from_salt)
        if installed.active:
            installed.enforce_depends(functions, kind, stem)
    except BaseException:
        sys.modules.pop(module.__name__, None)
        raise
    finally:
        _loading.discard(path)
        for neighbour in neighbours:
            sys.path.remove(neighbour)
    _functions[path] = functions
    return functions


def unload(path: str) -> None:
    """Has the next use of a module load it again."""
    del _functions[path]


def forget_machine() -> None:
    """Drops what Salt's functions remember of the machine, which a built-in function may have changed since."""
    for key in dunders.context:
        if isinstance(key, str) and key.startswith(("pkg.list_pkgs", "pkg._avail", "user.getent", "systemd._systemctl_status")):
            del dunders.context[key]


def restore_dunders(module: ModuleType, own: dict[str, Any]) -> None:
    """Replaces the dunders that a module has assigned or imported. Its own __opts__ holds defaults."""
    defaults = vars(module).get("__opts__")
    vars(module).update(own)
    if isinstance(defaults, dict) and defaults:
        vars(module)["__opts__"] = collections.ChainMap(dunders.opts, defaults)


def exported(module: ModuleType, name: str, from_salt: bool) -> dict[str, Callable[..., Any]]:
    members, functions = vars(module), {}
    listed = members.get("__load__", members.get("__all__")) if from_salt else None
    for attribute in sorted(members if listed is None else listed):
        function = members.get(attribute)
        own = isinstance(function, FunctionType) and (function.__module__ or "").startswith(PREFIX)
        if not attribute.startswith("_") and (own or isinstance(function, functools.partial)):
            for prefix in (name, *members.get("__virtual_aliases__", ())):
                functions[f"{prefix}.{members.get('__func_alias__', {}).get(attribute, attribute)}"] = members[attribute]
    return functions


def compile_file(path: str) -> CodeType:
    with open(path, "rb") as file:
        return compile(file.read(), path, "exec", dont_inherit=True)


def virtual_name(module: ModuleType, stem: str) -> str:
    if "__virtual__" not in vars(module):
        return stem
    verdict, reason = module.__virtual__(), None
    if isinstance(verdict, tuple):
        verdict, reason = (*verdict, None)[:2]
    if not verdict:
        raise Declined(f"its __virtual__ returned {verdict}" + (f": {reason}" if reason else ""))
    return verdict if isinstance(verdict, str) else getattr(module, "__virtualname__", stem)


def describe(place: list[Any]) -> list[Any] | str:
    """Returns the name, documentation and parameters of each function, or why the module declines to load."""
    try:
        functions = load(*place)
    except Declined as reason:
        return str(reason)
    rows = []
    for name, function in functions.items():
        doc = "\n".join(line.strip() for line in (function.__doc__ or "").strip().splitlines())
        rows.append([name, doc, parameters(function)])
    return rows


def parameters(function: Callable[..., Any]) -> list[tuple[str, bool, bool, str]]:
    import inspect

    rows = []
    for p in inspect.signature(function).parameters.values():
        name = "*" if p.kind is p.VAR_POSITIONAL else "**" if p.kind is p.VAR_KEYWORD else p.name
        required = p.default is p.empty
        default = "" if required or p.default is None else repr(p.default)
        rows.append((name, required and name == p.name, p.kind is p.KEYWORD_ONLY, default))
    return rows


def render(name: str, text: str, variables: dict[str, Any]) -> Any:
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    scope: dict[str, Any] = {"__name__": "salt.loaded.template", "__file__": name, **common, "salt": tables["modules"]}
    for key, shared in (("grains", dunders.grains), ("pillar", dunders.pillar), ("opts", dunders.opts)):
        # Templates expect real dicts. Pillar is compiled only for one that names it.
        scope[key] = scope[f"__{key}__"] = shared.copy() if key in text else shared
    scope.update({"context": variables, "saltenv": link.call.variables["__env__"], **variables})
    scope["__sls__"] = variables.get("sls", "")
    code = compile(text, name, "exec", dont_inherit=True)
    link.call.written = literals(code)
    exec(code, scope)
    if not callable(scope.get("run")):
        raise SyntaxError("a Python template needs a function run()", (name, 1, 1, ""))
    return scope["run"]()


@functools.lru_cache(maxsize=256)
def literals(constant: object) -> frozenset[str]:
    """Returns the strings that are written in some code, and the fixed parts of those that are formats."""
    if isinstance(constant, str):
        parts = re.split(r"\{[\w.\[\]!:<>]*\}|%(?:\(\w+\))?[-0-9.]*[sdrf]", constant)
        plain = (part.replace("{{", "{").replace("}}", "}").replace("%%", "%") for part in parts)
        return frozenset(filter(None, (constant, *parts, *plain)))
    if isinstance(constant, CodeType):
        constant = (constant.co_consts, constant.co_names)
    if isinstance(constant, (tuple, frozenset)):
        return frozenset().union(*map(literals.__wrapped__, constant))
    return frozenset()


def written() -> Iterator[str]:
    """Yields the strings that are written in the site's code, and in what modules have brought in of Salt's."""
    utilities = tuple(folder + os.sep for folder in link.settings["utils"])
    for name in sys.modules.keys() - _searched:
        _searched.add(name)
        path = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
        if not isinstance(path, str) or name.startswith(PREFIX) or not path.endswith(".py"):
            continue
        if path.startswith(utilities):
            _unread[path] = compile_file(path)
        elif installed.active and name.startswith(("salt.", "saltext.")):
            _unread[path] = installed.compile_file(path)
    for frame, _ in traceback.walk_stack(sys._getframe()) if installed.active else ():
        if frame.f_globals.get("__name__", "").startswith("salt.utils."):
            _written.update(literals(frame.f_code))
    while _unread:
        _written.update(literals.__wrapped__(_unread.popitem()[1]))
    yield from _written
    for call in link.calls:
        yield from call.written
