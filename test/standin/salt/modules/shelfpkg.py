"""A package manager whose database is a list of names."""

from pathlib import Path

__virtualname__ = "pkg"


def __virtual__():
    return __virtualname__ if _database().exists() else False


def _database():
    return Path(__opts__["root_dir"], "var", "shelf")


def list_pkgs():
    return __context__.setdefault("pkg.list_pkgs", dict.fromkeys(_database().read_text().split(), "1"))


def install(name=None, sources=None, root=None, **kwargs):
    """
    no_recommends : False
        Leaves out what is only recommended.
    """
    __salt__["file.append"](str(_database()), name)
    __context__.pop("pkg.list_pkgs", None)
    return {"shelved": name}


def owner(path):
    return __salt__["timezone.get_zone"](loglevel="quiet")
