"""What Natron changes in an installed Salt. Importing this registers each change with installed.after_import."""

from __future__ import annotations

from typing import Any, NoReturn

from natron_host.installed import after_import
from salt.exceptions import CommandExecutionError


def refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise CommandExecutionError("this function would connect to a Salt master, which is not possible under Natron")


@after_import("salt.channel.client")
def close_channels(module: Any) -> None:
    for channel in list(vars(module).values()):
        if isinstance(channel, type) and channel.__module__ == module.__name__ and hasattr(channel, "factory"):
            channel.factory = staticmethod(refuse)


@after_import("salt.crypt")
def never_sign_in(module: Any) -> None:
    module.AsyncAuth.__new__ = module.SAuth.__new__ = staticmethod(refuse)
