def __virtual__():
    __salt__._load_all()
    return "service.restart" in __salt__


def running(name, **kwargs):
    return {"name": name, "result": "service.offline" not in __salt__, "changes": {}, "comment": ""}


def mod_watch(name, sfun=None, **kwargs):
    return {"name": name, "result": True, "changes": {name: __salt__["service.restart"](name)}, "comment": ""}
