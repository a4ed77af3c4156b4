def _note(*words):
    __salt__["file.append"](__opts__["root_dir"] + "/out/notes", " ".join(words))


def mod_init(low):
    _note("init", low["__id__"])
    return low["fun"] == "baked"


def baked(name):
    return __states__["file.managed"](name, contents="bread")


def planned(name):
    return {"name": name, "result": True, "changes": {}, "comment": ""}


def mod_watch(name, sfun, **kwargs):
    _note("watch", sfun)
    return {"name": name, "result": True, "changes": {"warmed": True}, "comment": ""}
