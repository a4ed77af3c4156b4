"""What Natron changes in an installed Salt. Importing this registers each change with installed.after_import.

What would talk to Salt's daemons or read their folders reaches Natron, by the code of Natron's own package salt, or fails
and says why.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import logging
import os
from typing import Any, Callable

from natron_host import fileclient
from natron_host.installed import after_import
from natron_host.link import link, refusal
from salt.exceptions import SaltRenderError

# The names that are taken from Natron's own module of the same name.
REPLACED = {
    "cache": "Cache factory",
    "client": "Caller LocalClient get_local_client",
    "key": "Key get_key",
    "loader": "grains minion_mods returners runner serializers states utils wheels",
    "minion": "MasterMinion SMinion",
    "pillar": "Pillar RemotePillar get_pillar",
    "runner": "Runner RunnerClient",
    "utils.event": "MasterEvent MinionEvent SaltEvent get_event get_master_event",
    "utils.master": "MasterPillarUtil",
    "utils.minions": "CkMinions get_minion_data mine_get",
    "wheel": "Wheel WheelClient",
}

# What cannot work, and what it would do. natron check reads the same table, in refused.go.
REFUSED = link.settings["refused"]


def replace(name: str, module: Any) -> None:
    own = importlib.import_module("natron_salt." + name)
    for attribute in REPLACED[name].split():
        setattr(module, attribute, getattr(own, attribute))


def refuse(name: str, module: Any) -> None:
    paths, action = REFUSED[name]
    for path in paths.split():
        holder, _, method = path.partition(".")
        function = refusal(f"salt.{name}.{holder}", action)
        if not method:
            setattr(module, holder, function)
        elif hasattr(module, holder):  # that depends on the release
            setattr(getattr(module, holder), method, staticmethod(function))


def guarded(render: Callable[..., Any]) -> Callable[..., Any]:
    def checked(text: str, *args: Any, **kwargs: Any) -> Any:
        if link.calls and link.call.session.ledger.has_template_syntax(text):
            raise SaltRenderError("event text would be run as a template; give it to the template as a variable")
        return render(text, *args, **kwargs)

    return checked


@after_import("salt.utils.templates")
def guard_templates(module: Any) -> None:
    """Salt's functions render texts by themselves, with engines that know nothing of marks."""
    for name, engine in list(module.TEMPLATE_REGISTRY.items()):
        if hasattr(engine, "render_str"):
            module.TEMPLATE_REGISTRY[name] = module.wrap_tmpl_func(guarded(engine.render_str))
            setattr(module, name.upper(), module.TEMPLATE_REGISTRY[name])


@after_import("salt.modules.cmdmod")
def guard_commands(module: Any) -> None:
    """Without a shell, cmdmod splits a line into words by itself, so event text could add arguments."""
    unguarded = module._run

    @functools.wraps(unguarded)
    def run(cmd: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(cmd, str) and link.calls and link.call.session.ledger.has_events:
            link.invoke("host", "check_command", cmd)
        return unguarded(cmd, *args, **kwargs)

    module._run = run


@after_import("salt.loader")
def make_queue_folder(module: Any) -> None:
    """Salt's master would have made it at its start."""
    load = getattr(module, "queues", None)

    def queues(opts: Any, *args: Any, **kwargs: Any) -> Any:
        if opts.get("sqlite_queue_dir"):
            os.makedirs(opts["sqlite_queue_dir"], mode=0o700, exist_ok=True)
        return load and load(opts, *args, **kwargs)

    module.queues = queues


class Progress:
    """A runner's __jid_event__. What Salt would print while the runner works goes to the log."""

    def fire_event(self, data: dict[str, Any], tag: str) -> None:
        logging.getLogger("salt.runners").info("%s: %s", tag, data.get("message", data))


vars(builtins)["__jid_event__"] = Progress()
after_import("salt.fileclient")(fileclient.patch)
for patch, table in ((replace, REPLACED), (refuse, REFUSED)):
    for name in table:
        after_import("salt." + name)(functools.partial(patch, name))
