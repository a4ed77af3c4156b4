"""Paths and programs."""

from __future__ import annotations

import os
import shutil
from typing import Iterable

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def which(exe: str | None = None) -> str | None:
    folders = [*os.get_exec_path(), "/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"]
    return shutil.which(exe, path=os.pathsep.join(folders)) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str, **kwargs: object) -> str:
    """Joins paths. Unlike with os.path.join, a later one that is absolute stays below the earlier ones."""
    kept = [part for part in parts if part]
    return os.path.normpath(os.path.join(kept[0], *(part.lstrip(os.sep) for part in kept[1:]))) if kept else ""
