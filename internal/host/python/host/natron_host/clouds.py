"""Runs a function of one of Salt's cloud drivers, with Natron in the place of Salt's deployer and events."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Mapping
from typing import Any, Callable, Iterator

from natron_host import codec, dunders, installed, loader
from natron_host.link import link, refusal
from salt.exceptions import SaltException

# What a driver may tell the deployer. Natron refuses those that it lacks.
LOGIN = "ssh_host ssh_port ssh_username password key_filename sudo sudo_password tty gateway win_installer".split()


class Utilities(loader.Functions):
    """A driver's __utils__, whose cloud.* are those of the module that it can also import."""

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name.startswith("cloud."):
            return self._own_utility(name, f"'{name}' is not available.")
        return super().__getitem__(name)


class Complaints(logging.Handler):
    """Keeps what a driver logs as wrong, since many then return only False."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(TypeError, ValueError):  # arguments that do not fit the format
            self.messages = [*self.messages[-2:], " ".join(record.getMessage().split())]

    def explain(self, message: str) -> SaltException:
        return SaltException("; it logged: ".join([message, *dict.fromkeys(self.messages)]))


@contextlib.contextmanager
def replaced(members: dict[str, Any], **replacements: Any) -> Iterator[None]:
    earlier = {name: members[name] for name in replacements if name in members}
    members.update(replacements)
    try:
        yield
    finally:
        members.update(earlier)


def as_data(value: Any, depth: int = 0) -> Any:
    """Returns a driver's result with a text in the place of each of its library's objects."""
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if depth < codec.MAX_DEPTH // 2:
        if isinstance(value, Mapping):
            return {str(key): as_data(item, depth + 1) for key, item in value.items()}
        if isinstance(value, (list, tuple, set, frozenset)):
            return [as_data(item, depth + 1) for item in value]
    return codec.to_text(value) if isinstance(value, bytes) else str(value)


class Creation:
    """One call of a driver's create."""

    def __init__(self, machine: dict[str, Any]) -> None:
        self.given = dict(machine)
        self.config = installed.salt_module("config")
        self.is_profile_configured = self.config.is_profile_configured

    def check_profile(self, *args: Any, **kwargs: Any) -> Any:
        """Drivers ask this before they send anything, so its refusal is known to leave no machine."""
        verdict = self.is_profile_configured(*args, **kwargs)
        if verdict is False:
            link.invoke("cloud", "refused")
        return verdict

    def bootstrap(self, vm_: dict[str, Any], opts: Any = None) -> dict[str, Any]:
        login = {name: vm_[name] for name in LOGIN if vm_.get(name) not in (None, "", {}, self.given.get(name))}
        if "password" not in login and vm_.get("ssh_password"):
            login["password"] = vm_["ssh_password"]
        link.invoke("cloud", "bootstrap", as_data(login))  # the answer has the secrets marked, for the log to mask
        return {"deployed": True}

    def run(self, create: Callable[..., Any], machine: dict[str, Any]) -> Any:
        utilities = vars(installed.salt_module("utils.cloud"))
        with replaced(utilities, bootstrap=self.bootstrap), replaced(vars(self.config), is_profile_configured=self.check_profile):
            link.invoke("cloud", "sending")
            return create(machine)


def bootstrap(*args: Any, **kwargs: Any) -> Any:
    """Stands for the current creation's, in a driver that imports the function by its name."""
    current = installed.salt_module("utils.cloud").bootstrap
    if current is bootstrap:
        raise SaltException("cloud.bootstrap can be called only while a machine is created")
    return current(*args, **kwargs)


def load(place: list[Any], complaints: Complaints) -> dict[str, Callable[..., Any]]:
    """Loads a driver afresh, since drivers keep one provider's address and session in their globals."""
    try:
        with replaced(loader.common, __utils__=Utilities("utils")):
            functions = loader.load(*place)
    except loader.Declined as reason:
        raise complaints.explain(f"it did not load, for want of an option or a library: {reason}") from None
    loader.unload(place[1])
    return {name.partition(".")[2]: function for name, function in functions.items()}


def call(place: list[Any], name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Calls a function of a driver, and raises an exception for each of the ways in which drivers report a failure."""
    for option, default in installed.salt_module("config").DEFAULT_CLOUD_OPTS.items():
        dunders.opts.setdefault(option, default)
    own: dict[str, Any] = {"bootstrap": bootstrap, "fire_event": lambda *args, **kwargs: None}
    for deployer in ("deploy_script", "deploy_windows"):
        own[deployer] = refusal("salt.utils.cloud." + deployer, "install Salt")
    complaints = Complaints()
    with contextlib.ExitStack() as stack:
        stack.enter_context(replaced(vars(installed.salt_module("utils.cloud")), **own))
        logging.root.addHandler(complaints)
        stack.callback(logging.root.removeHandler, complaints)
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.DEBUG)  # drivers log whole answers there, with passwords of which Natron does not know yet
        functions = load(place, complaints)
        if name not in functions:
            raise SaltException(f"it has no function {name}")
        if kwargs.get("call") == "action":
            link.invoke("cloud", "sending")
        result = Creation(args[0]).run(functions[name], args[0]) if name == "create" else functions[name](*args, **kwargs)
    if result is False or (result is None and name == "create"):
        raise complaints.explain(f"{name} returned {result}")
    for key in ("Error", "error") if isinstance(result, Mapping) else ():
        # A list may have a machine of that name.
        if result.get(key) and not (name.startswith("list_") and isinstance(result[key], Mapping) and "state" in result[key]):
            raise complaints.explain(f"{name} failed: {as_data(result[key])}")
    return None if name == "create" else as_data(result)
