"""The __salt__ of Salt's own modules.

A state such as pkg.installed is written for Salt's pkg.* functions: it reads their signatures, asks which of them exist, and
shares their caches. So a module of Salt's finds the functions of its own name in Salt alone, and all others as anyone does.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

from natron_host import dunders, installed, loader
from natron_host.link import link

# The execution modules behind the states of another name.
BEHIND = {"pkgrepo": "pkg"}
# With this, Salt's service states report success and do nothing where systemctl is installed and systemd does not run.
HIDDEN = {"service.offline"}


@installed.after_import("salt.loader.context")
def pass_for_dunders(module: Any) -> None:
    """Salt's service providers refuse a __context__ that is neither a dict nor its loader's."""
    module.NamedLoaderContext.register(dunders.Proxy)


class SaltFunctions(loader.Functions):
    def __init__(self, path: str, stem: str, members: dict[str, Any]) -> None:
        super().__init__("modules")
        self._path, self._stem, self._members = path, stem, members

    def _is_own(self, module: str) -> bool:
        name = self._members.get("__virtualname__", self._stem)
        # An execution module that is still loading cannot be asked for its functions.
        loading = self._path in loader._loading and ".modules." in self._members["__name__"]
        return module == BEHIND.get(name, name) and not loading

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name in self._found:
            return self._found[name]
        if name in HIDDEN:
            raise loader.Missing(f"'{name}' is not available.")
        question = "find_in_salt" if self._is_own(name.partition(".")[0]) else "find"
        place = link.ask((question, "modules", name))
        if isinstance(place, str):
            raise loader.Missing(place)
        function: Callable[..., Any]
        if place is True or place[1] in loader._loading:
            function = functools.partial(link.invoke, "modules_for_salt", name)
            vars(function).update(__module__=loader.__name__, __name__=name.partition(".")[2])
        else:
            function = loader.load(*place)[name]
        if not loader._loading:
            self._found[name] = function
        return function
