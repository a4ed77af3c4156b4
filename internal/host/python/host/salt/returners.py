"""Reads a returner's options."""

from __future__ import annotations

from typing import Any, Mapping

from natron_host.loader import tables


def get_returner_options(
    virtualname: str | None = None,
    ret: Mapping[str, Any] | None = None,
    attrs: Mapping[str, str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    profile_attr: str | None = None,
    profile_attrs: Mapping[str, str] | None = None,
    **dunders: Any,
) -> dict[str, Any]:
    """The job's ret_kwargs win over a profile, that over the job's ret_config, and that over the returner's own keys."""
    option, ret = tables["modules"]["config.option"], ret or {}
    sections = [f"{ret['ret_config']}.{virtualname}"] if ret.get("ret_config") else []
    options = {}
    for name, key in (attrs or {}).items():
        for section in (*sections, virtualname):
            if found := (option(section) or {}).get(key) or option(f"{section}.{key}"):
                options[name] = found
                break
        else:
            if defaults and name in defaults:
                options[name] = defaults[name]
    if profile_attr and options.get(profile_attr) and (profile := option(options[profile_attr])):
        options.update({name: profile.get(f"{virtualname}.{key}") for name, key in (profile_attrs or {}).items()})
    return {**options, **(ret.get("ret_kwargs") or {})}
