"""Runs the host on an installed Salt, for the option salt_modules."""

from __future__ import annotations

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


class Patcher:
    """Applies the patches of after_import."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _patches:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                for patch in _patches.get(module.__name__, ()):
                    patch(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def salt_module(name: str) -> Any:
    """Imports a module that Natron's own package does not have."""
    return importlib.import_module("salt." + name)


def prepare(dunders: dict[str, Any]) -> None:
    """Moves Salt's folders into Natron's, and gives Salt's code the options and dunders that its loader would."""
    sys.meta_path.insert(0, Patcher())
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
    defaults["pki_dir"] = os.path.join(ours["cachedir"], "pki")  # saltutil.regen_keys, for one, empties it
    link.settings["opts"] = {**defaults, "grains": dunders["__grains__"], "pillar": dunders["__pillar__"], **ours}
    # Some modules import their dunders from salt.loader.dunder, which looks them up in the current loader.
    pack = {"__file_client__": None, **dunders}
    salt_module("loader.context").loader_ctxvar.set(SimpleNamespace(pack=pack, pack_self=None, parent_loader=None))


def folders(kind: str, option: str) -> list[str]:
    """Returns where Salt and its extensions have the modules of a kind, the strongest first."""
    try:
        found = salt_module("loader")._module_dirs({"extension_modules": os.devnull}, kind, ext_type_dirs=option)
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
