"""The usual folders."""

from __future__ import annotations

from natron_host.link import link

ROOT_DIR = "/"
CONFIG_DIR: str = link.settings["opts"]["config_dir"]
CACHE_DIR: str = link.settings["opts"]["cachedir"]
SOCK_DIR: str = link.settings["opts"]["sock_dir"]
SRV_ROOT_DIR = "/srv"
BASE_FILE_ROOTS_DIR = "/srv/salt"
BASE_PILLAR_ROOTS_DIR = "/srv/pillar"
LOGS_DIR = "/var/log/salt"
PIDFILE_DIR = "/var/run"
