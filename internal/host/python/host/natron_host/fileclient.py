"""Has the file client of the installed Salt read salt:// from Natron. What it builds on that, and other URLs, stay Salt's."""

from __future__ import annotations

import os
import posixpath
from types import ModuleType
from typing import Any
from urllib.parse import parse_qs

from natron_host.link import link, refusal


def split_url(url: str, saltenv: str | None) -> tuple[str, str]:
    """Returns the path and the environment of a salt:// URL."""
    path, _, query = url[len("salt://") :].partition("?")
    return path.lstrip("|/"), parse_qs(query).get("saltenv", [saltenv or "base"])[0]


class TreeClient:
    """Takes the place of the methods of Salt's RemoteClient that talk to a master."""

    opts: Any
    get_cachedir: Any

    def get_file(
        self,
        path: str,
        dest: str | None = "",
        makedirs: bool = False,
        saltenv: str = "base",
        gzip: Any = None,
        cachedir: str | None = None,
    ) -> Any:
        if not dest:
            name, environment = split_url(path, saltenv)
            folder = os.path.join(self.get_cachedir(cachedir), "files")
            os.makedirs(folder, mode=0o700, exist_ok=True)
            dest = folder + posixpath.normpath("/" + environment) + posixpath.normpath("/" + name)
            makedirs = True
        return link.invoke("modules", "cp.get_file", path, dest, saltenv=saltenv, makedirs=makedirs) or False

    def file_list(self, saltenv: str = "base", prefix: str = "") -> Any:
        return link.invoke("modules", "cp.list_master", saltenv, prefix)

    list_env = file_list

    def dir_list(self, saltenv: str = "base", prefix: str = "") -> Any:
        return link.invoke("modules", "cp.list_master_dirs", saltenv, prefix)

    def symlink_list(self, saltenv: str = "base", prefix: str = "") -> Any:
        return link.invoke("modules", "cp.list_master_symlinks", saltenv, prefix)

    def file_list_emptydirs(self, saltenv: str = "base", prefix: str = "") -> list[str]:
        folders = self.dir_list(saltenv, prefix)
        filled = {posixpath.dirname(path) for path in (*folders, *self.file_list(saltenv, prefix))}
        return [folder for folder in folders if folder not in filled]

    def hash_file(self, path: str, saltenv: str = "base") -> Any:
        return link.invoke("modules", "cp.hash_file", path, saltenv)

    def hash_and_stat_file(self, path: str, saltenv: str = "base") -> tuple[Any, list[Any] | None]:
        """Of a file in the tree only the mode and the size are known."""
        digest = self.hash_file(path, saltenv)
        if not digest:
            return digest, None
        if not path.startswith("salt://"):
            return digest, list(os.stat(path))
        mode, size = link.invoke("host", "stat_file", *split_url(path, saltenv))
        return digest, [mode, 0, 0, 1, 0, 0, size, 0, 0, 0]

    def envs(self) -> Any:
        return link.invoke("modules", "cp.envs")

    master_opts = staticmethod(refusal("salt.fileclient's master_opts", "connect to a Salt master"))
    master_tops = staticmethod(refusal("salt.fileclient's master_tops", "connect to a Salt master"))

    def destroy(self) -> None:
        """There is no connection to close."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: object) -> None:
        self.destroy()


def patch(module: ModuleType) -> None:
    client = type("RemoteClient", (TreeClient, module.Client), {"__module__": module.__name__})

    def get_file_client(opts: Any, *args: Any, **kwargs: Any) -> Any:
        return client(opts)

    vars(module).update(RemoteClient=client, FSClient=client, LocalClient=client, get_file_client=get_file_client)
