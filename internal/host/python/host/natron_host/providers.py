"""The __salt__ of Salt's own modules, and the guard on the commands that they put together.

A state such as pkg.installed is written for Salt's pkg.* functions: it reads their signatures, asks which of them exist, and
shares their caches. So a module of Salt's finds the functions of its own name in Salt alone, and all others as anyone does.
"""

from __future__ import annotations

import functools
import os
import shlex
import sys
import traceback
from typing import Any, Callable

from natron_host import dunders, installed, loader
from natron_host.link import link
from salt.exceptions import CommandExecutionError

# The execution modules behind the states of another name.
BEHIND = {"pkgrepo": "pkg"}
# With this, Salt's service states report success and do nothing where systemctl is installed and systemd does not run.
HIDDEN = {"service.offline"}


@installed.after_import("salt.loader.context")
def pass_for_dunders(module: Any) -> None:
    """Salt's service providers refuse a __context__ that is neither a dict nor its loader's."""
    module.NamedLoaderContext.register(dunders.Proxy)


def refuse_event_options(command: Any) -> None:
    """Salt's functions put their arguments in commands as they come, and an option such as git's --upload-pack runs a shell."""
    if not link.calls or not link.call.session.ledger.has_events:
        return
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command or ())
    except ValueError:  # an open quote, which the shell or the function reports
        words = command.split()
    words = [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in words]
    if option := link.call.session.ledger.event_option(words):
        raise CommandExecutionError(f"event text would give {words[0]} the option {option}; add | safe if the sender is trusted")


def audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen":
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
        if any(name.startswith(loader.PREFIX + "int.") for name in modules):
            refuse_event_options(args[1])


sys.addaudithook(audit)


def call_built_in(name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name.startswith("cmd."):
        refuse_event_options(args[0] if args else kwargs.get("cmd"))
    return link.invoke("modules_for_salt", name, *args, **kwargs)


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
            function = functools.partial(call_built_in, name)
            vars(function).update(__module__=loader.__name__, __name__=name.partition(".")[2])
        else:
            function = loader.load(*place)[name]
        if not loader._loading:
            self._found[name] = function
        return function
