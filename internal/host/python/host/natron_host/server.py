"""Serves Natron's calls.

Natron sends its settings, and then:

    ["request", resumes, test, variables, umask, [operation, ...]]

The host ends each request with one of the first two messages, and may send the others before that:

    ["done", keeps_context, result, retcode]
    ["failed", keeps_context, message, file, line]
    ["log", level, text]
    ["data", name], ["find", kind, name], ["names", kind], ["call", kind, name, args, kwargs]

Those of the last line are questions. Natron replies with ["answer", value] or ["refusal", message], and may make further
requests first.
"""

from __future__ import annotations

import builtins
import faulthandler
import io
import logging
import os
import select
import shlex
import sys
import threading
import time
import traceback
from typing import Any, BinaryIO, Callable

from natron_host import codec, installed, loader
from natron_host.link import REPLIES, Call, Session, link
from natron_host.marks import Ledger
from salt.exceptions import SaltException, SaltInvocationError

REQUESTS = 3
# How deep calls may go from Python through Go into Python. It only stops endless recursion.
MAX_NESTING = 500


def call(place: list[Any], name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    function = loader.load(*place)[name]
    if place[0] == "renderers" and name.endswith(".render"):
        if place[2]:
            from natron_host import salt_renderers

            return salt_renderers.render(name, function, args[0], args[1], args[2], kwargs)
        if isinstance(args[0], str):
            args[0] = io.StringIO(args[0])
    elif place[0] == "serializers" and name in ("msgpack.deserialize", "plist.deserialize"):
        args[0] = codec.to_bytes(args[0])
    try:
        result = function(*args, **kwargs)
        # A back end may answer with any object, such as a connection, and only Python knows whether that is true.
        return bool(result) if place[0] == "auth" and name.endswith(".auth") else result
    except TypeError as error:
        if error.__traceback__ and not error.__traceback__.tb_next:
            raise SaltInvocationError(f"the arguments do not fit: {error}") from None
        raise


def call_cloud_driver(*arguments: Any) -> Any:
    from natron_host import clouds

    return clouds.call(*arguments)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": call,
    "cloud": call_cloud_driver,
    "describe": loader.describe,
    "render": loader.render,
    "survey": installed.survey,
}


def explain(error: BaseException) -> tuple[str, str, int]:
    """Returns a message, and the place in the site's code that it is about."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    own = [frame for frame in frames if not frame.filename.startswith((os.path.dirname(os.__file__), sys.prefix + "/lib"))]
    file, line = (own[-1].filename, own[-1].lineno or 0) if own else ("", 0)
    if isinstance(error, (SaltException, loader.Missing, loader.Declined)):
        return str(error), file, line
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return f"SyntaxError: {error.msg}", error.filename, error.lineno or 0
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})", file, line
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, ImportError):
        if (error.name or "").split(".")[0] == "salt" and not installed.active:
            message += "; Natron has only a part of the package salt"
    elif frames:
        message += "\nTraceback (most recent call last):\n" + "".join(traceback.format_list(frames[-30:])).rstrip()
    return message, file, line


class Server:
    def __init__(self) -> None:
        self.session = Session(Ledger(loader.written))
        self.folder = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
        self.umask = os.umask(0o077)
        os.umask(self.umask)

    def serve(self, request: list[Any]) -> None:
        _, resumes, test, variables, umask, (operation, *arguments) = request
        outer = link.calls[-1] if link.calls else None
        session = (outer.session if outer else self.session) if resumes else Session(Ledger(loader.written))
        if not outer:
            self.session = session
        link.calls.append(Call(session, test, session.ledger.admit(variables)))
        vars(builtins).update(link.call.variables)
        earlier_umask = os.umask(int(umask, 8) if umask else self.umask)
        reply = self.attempt(session, OPERATIONS[operation], arguments)
        if os.getpid() != link.pid:
            os._exit(0)
        os.umask(earlier_umask)
        with link.turn:
            for name in link.calls.pop().variables:
                vars(builtins).pop(name, None)
            if outer:
                vars(builtins).update(outer.variables)
            link.send(reply)

    def attempt(self, session: Session, operation: Callable[..., Any], arguments: list[Any]) -> bytes:
        context, ledger = session.context, session.ledger
        try:
            if len(link.calls) > MAX_NESTING:
                raise SaltInvocationError(f"calls are nested more than {MAX_NESTING} deep")
            result = operation(*ledger.admit(arguments))
            if hasattr(result, "__next__"):
                result = codec.plain(result)
            code = context.pop("retcode", 0)
            return codec.encode(("done", bool(context)), (result, code), ledger.marker())
        except BaseException as error:
            context.pop("retcode", None)
            message, file, line = explain(error)
            return codec.encode(("failed", bool(context), ledger.scrub(message), file, line))
        finally:
            for stream in (sys.stdout, sys.stderr):
                if not getattr(stream, "closed", True):
                    stream.flush()

    def run(self) -> None:
        output = sys.stdout, sys.stderr
        while request := link.receive():
            self.serve(request)
            sys.stdout, sys.stderr = output
            os.fchdir(self.folder)


class Printed(io.RawIOBase):
    """Where print writes: Natron's log."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        if text := codec.to_text(bytes(data)).rstrip():
            link.log(0, text)
        return len(data)


class Logged(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            link.log((min(record.levelno, logging.ERROR) - logging.INFO) * 4 // 10, self.format(record))
        except Exception:
            self.handleError(record)


def take_output() -> None:
    """Keeps standard error for the report of a crash, and sends what modules print and log to Natron."""
    crashes = os.dup(2)
    faulthandler.enable(crashes, all_threads=False)
    os.dup2(1, 2)
    sys.stdout = sys.stderr = io.TextIOWrapper(io.BufferedWriter(Printed()), "utf-8", "replace", line_buffering=True)
    level = logging.DEBUG if link.settings["debug"] else logging.INFO
    logging.basicConfig(handlers=[Logged()], format="%(name)s: %(message)s", level=level, force=True)
    logging.Logger.trace = logging.Logger.garbage = logging.Logger.debug  # type: ignore[attr-defined]

    def let_go() -> None:
        for descriptor in (REQUESTS, REPLIES, crashes):
            os.dup2(1, descriptor, inheritable=False)

    os.register_at_fork(after_in_child=let_go)


def guard_shells() -> None:
    """Holds the command lines that modules run by themselves to the rule of cmd.run."""
    unobserved = shlex.quote

    def quote(s: str) -> str:
        word = unobserved(s)
        if link.calls:
            link.call.session.ledger.quoted(s, word)
        return word

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event not in ("os.system", "subprocess.Popen") or not link.calls or not link.call.session.ledger.has_events:
            return
        if event == "os.system":
            link.invoke("host", "check_command", args[0])
        elif len(args[1]) > 2 and os.path.basename(os.fsdecode(args[0])) in ("sh", "bash", "dash", "zsh") and args[1][1] == "-c":
            link.invoke("host", "check_command", args[1][2])

    shlex.quote = quote
    sys.addaudithook(audit)


def end_with_natron() -> None:
    """Ends the process once Natron has let go of it, whatever a module is doing."""
    hangup = select.poll()
    hangup.register(REQUESTS, select.POLLHUP)
    hangup.poll()
    time.sleep(1)
    os._exit(0)


def main(requests: BinaryIO) -> None:
    for descriptor in (REQUESTS, REPLIES):
        os.set_inheritable(descriptor, False)
    server = Server()
    link.requests, link.serve = requests, server.serve
    link.settings = (link.receive() or sys.exit())[0]
    sys.setrecursionlimit(12 * MAX_NESTING)
    threading.Thread(target=end_with_natron, daemon=True).start()
    guard_shells()  # before Salt's modules take shlex.quote for their own
    loader.prepare()
    take_output()
    server.run()
