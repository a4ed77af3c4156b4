"""A provider whose machines are files in a folder. The option mishap makes create go wrong."""

import json
import logging
import os
import signal
import time
from pathlib import Path

import salt.config
import salt.utils.cloud

__virtualname__ = "shed"
log = logging.getLogger(__name__)


def __virtual__():
    if "folder" not in _provider():
        log.warning("the option folder is missing")
        return False
    return __virtualname__


def _provider():
    alias, driver = __active_provider_name__.split(":")
    return __opts__["providers"][alias][driver]


def _folder():
    if not _provider()["api_key"].startswith("right"):
        raise ValueError("the key {} is not known".format(_provider()["api_key"]))
    return Path(_provider()["folder"])


def _save(name, **fields):
    path = _folder() / (name + ".json")
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **fields}))
    draft.replace(path)


def _go_wrong(vm_, moment):
    if vm_.get("mishap") == "raise " + moment:
        raise OSError("no answer for {} and {}".format(vm_["api_key"], vm_.get("password")))
    if vm_.get("mishap") == "exit " + moment:
        os._exit(3)
    if vm_.get("mishap") == "kill master " + moment:
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)


def create(vm_):
    if vm_["profile"] and salt.config.is_profile_configured(__opts__, __active_provider_name__, vm_["profile"], vm_=vm_) is False:
        return False
    name = vm_["name"]
    __utils__["cloud.fire_event"]("event", "starting", f"salt/cloud/{name}/creating", sock_dir=__opts__["sock_dir"], args=vm_)
    with open(_folder() / "creations", "a") as creations:
        print(name, file=creations)
    if vm_["size"] not in avail_sizes():
        log.error("there is no size %s", vm_["size"])
        return False
    _save(name, id=time.time_ns(), size=vm_["size"], state="running", public_ips=["127.0.0.1"], root_password="made-up-" + name)
    _go_wrong(vm_, "early")
    vm_.update(ssh_host="127.0.0.1", password="made-up-" + name, key_filename=vm_.get("shed_identity"), **vm_.get("hands_over", {}))
    result = __utils__["cloud.bootstrap"](vm_, __opts__)
    log.info("the password is %s", vm_["password"])
    _go_wrong(vm_, "late")
    salt.utils.cloud.fire_event("event", "created", f"salt/cloud/{name}/created", __opts__["sock_dir"])
    return result


def list_nodes_full(call=None):
    return {path.stem: {**json.loads(path.read_text()), "file": path} for path in sorted(_folder().glob("*.json"))}


def list_nodes(call=None):
    return {name: {key: node[key] for key in ("id", "size", "state", "public_ips")} for name, node in list_nodes_full().items()}


def destroy(name, call=None):
    (_folder() / (name + ".json")).unlink()
    return True


def start(name, call=None):
    assert call == "action"
    _save(name, state="running")


def stop(name, call=None):
    assert call == "action"
    _save(name, state="stopped")


def reboot(name, call=None):
    return {"Error": "a shed cannot reboot"} if list_nodes()[name]["state"] == "stopped" else True


def avail_sizes(call=None):
    return {"small": {"cores": 1}}


def avail_images(call=None):
    return ["plain"]


def avail_locations(call=None):
    return {"garden": {}}
