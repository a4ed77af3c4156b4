"""Reads configuration files."""

from __future__ import annotations

import os
from typing import Any

from natron_host import dunders
from natron_host.link import link


def _read(path: str | None = None, *args: Any, **kwargs: Any) -> Any:
    """Returns a file's options, with those of its drop-ins. Only this process's own file has defaults filled in."""
    if not path or os.path.abspath(path) == dunders.opts["conf_file"]:
        return dunders.opts.copy()
    return {**link.settings["opts"], **link.invoke("host", "load_config", path), "conf_file": path}


master_config = minion_config = client_config = load_config = _read
