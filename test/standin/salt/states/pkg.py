def __virtual__():
    return "pkg.install" in __salt__


def installed(name, **kwargs):
    missing = name not in __salt__["pkg.list_pkgs"]()
    if missing and __opts__["test"]:
        return {"name": name, "result": None, "changes": {}, "comment": ""}
    changes = __salt__["pkg.install"](name, **kwargs) if missing else {}
    return {"name": name, "result": True, "changes": changes, "comment": f"can hold: {'pkg.hold' in __salt__}"}
