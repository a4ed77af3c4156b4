"""Runs the host on an installed Salt, for the option salt_modules."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, Callable, cast

from natron_host.link import link

# Whether the package salt is an installed one. Natron's own can then be imported as natron_salt.
active = "salt" in sys.argv[1:]

Patch = Callable[[Any], None]
_patches: dict[str, list[Patch]] = {}


def after_import(name: str) -> Callable[[Patch], Patch]:
    """Decorates a function that changes a module of Salt's. It is called with the module, as soon as that is imported."""

    def register(patch: Patch) -> Patch:
        _patches.setdefault(name, []).append(patch)
        if name in sys.modules:
            patch(sys.modules[name])
        return patch

    return register


def own_spec(name: str) -> ModuleSpec | None:
    """Finds Natron's own module in the place of one of Salt's, without importing it."""
    embedded: Any = sys.modules[__name__].__loader__
    found: ModuleSpec | None = embedded.find_spec("natron_" + name) if name.split(".")[0] == "salt" else None
    return found and ModuleSpec(name, embedded, origin=found.origin, is_package=found.submodule_search_locations is not None)


def fill_in(module: ModuleType) -> None:
    """Gives a module of Salt's the names that only Natron's own has, on which a site's code may have come to rely."""
    earlier = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        if not name.startswith("_"):
            if own_spec(f"{module.__name__}.{name}"):
                return importlib.import_module(f"{module.__name__}.{name}")
            with contextlib.suppress(AttributeError):
                return getattr(importlib.import_module("natron_" + module.__name__), name)
        if earlier:
            return earlier(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


class Patcher:
    """Applies the patches of after_import, and fills in from Natron's own package what Salt's lacks."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        own = own_spec(name)
        if name not in _patches and not own:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                for patch in _patches.get(module.__name__, ()):
                    patch(module)
                if own_spec(module.__name__):
                    fill_in(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec or own


def salt_module(name: str) -> Any:
    """Imports a module that Natron's own package does not have."""
    return importlib.import_module("salt." + name)


def prepare(dunders: dict[str, Any]) -> None:
    """Moves Salt's folders into Natron's, and gives Salt's code the options and dunders that its loader would."""
    sys.meta_path.insert(0, Patcher())
    for name in filter(own_spec, list(sys.modules)):
        fill_in(sys.modules[name])
    ours = link.settings["opts"]
    paths = salt_module("syspaths")
    paths.CONFIG_DIR = ours["config_dir"]
    for name in ("CACHE_DIR", "SOCK_DIR", "LOGS_DIR", "PIDFILE_DIR", "LIB_STATE_DIR"):
        setattr(paths, name, ours["cachedir"])
    importlib.import_module("natron_host.patches")
    config = salt_module("config")
    defaults = config.DEFAULT_MINION_OPTS.copy()
    if link.settings["role"] == "master":
        defaults.update(config.DEFAULT_MASTER_OPTS.copy())
    defaults["saltpath"] = sys.modules["salt"].__path__[0]
    defaults["pki_dir"] = os.path.join(ours["cachedir"], "pki")  # saltutil.regen_keys, for one, empties it
    link.settings["opts"] = {**defaults, "grains": dunders["__grains__"], "pillar": dunders["__pillar__"], **ours}
    # Some modules import their dunders from salt.loader.dunder, which looks them up in the current loader.
    pack = {"__file_client__": None, **dunders}
    salt_module("loader.context").loader_ctxvar.set(SimpleNamespace(pack=pack, pack_self=None, parent_loader=None))


def folders(kind: str, option: str) -> list[str]:
    """Returns where Salt and its extensions have the modules of a kind, the strongest first."""
    own = {"base_path": os.path.join(sys.modules["salt"].__path__[0], "cloud")} if kind == "clouds" else {}
    try:
        found = salt_module("loader")._module_dirs({"extension_modules": os.devnull}, kind, ext_type_dirs=option, **own)
    except RuntimeError:  # this release has no such kind
        return []
    return [folder for folder in dict.fromkeys(map(str, found)) if os.path.isdir(folder)]


def survey(options: dict[str, str]) -> str:
    """Describes the installation, given the option that lists the folders of each kind."""
    found = {kind: folders(kind, option) for kind, option in options.items()}
    watched = [*sys.path, *sys.modules["salt"].__path__]
    return json.dumps({"Version": str(salt_module("version").__version__), "Folders": found, "Watched": watched})


def compile_file(path: str) -> CodeType:
    """Returns a file's code, from the installation's bytecode if it has that."""
    return cast(CodeType, SourceFileLoader("module", path).get_code("module"))


def enforce_depends(functions: dict[str, Any], kind: str, stem: str) -> None:
    """Removes or replaces the functions, by their full names, whose @depends is not met."""
    salt_module("utils.decorators").Depends.enforce_dependencies(functions, kind, stem)
