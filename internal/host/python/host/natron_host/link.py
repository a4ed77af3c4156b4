"""The connection to Natron, and the calls that are under way."""

from __future__ import annotations

import os
import threading
from typing import Any, BinaryIO, Callable, NoReturn

from natron_host import codec
from natron_host.marks import Ledger
from salt.exceptions import CommandExecutionError, SaltClientError

REPLIES = 4


class Session:
    """What the calls of one job share."""

    def __init__(self, ledger: Ledger) -> None:
        self.context: dict[Any, Any] = {}
        self.ledger = ledger


class Call:
    def __init__(self, session: Session, test: bool, variables: dict[str, Any]) -> None:
        self.session = session
        self.test = test
        self.variables = variables
        # The call's own view of grains, pillar and opts, once it has read them.
        self.views: dict[str, Any] = {}
        # The strings that are written in its template, if it renders one.
        self.written: frozenset[str] = frozenset()


class Link:
    requests: BinaryIO
    settings: dict[str, Any]
    # Serves a call that Natron makes while it works on an answer.
    serve: Callable[[list[Any]], None]

    def __init__(self) -> None:
        self.calls: list[Call] = []
        # A module's threads take turns to ask.
        self.turn = threading.RLock()
        self.pid = os.getpid()
        self._writing = threading.Lock()

    @property
    def call(self) -> Call:
        if not self.calls:
            raise CommandExecutionError("the call has ended, and Natron can no longer be reached from its threads")
        return self.calls[-1]

    def receive(self) -> list[Any] | None:
        head = self.requests.read(4)
        if len(head) < 4:
            return None
        message: list[Any] = codec.Decoder(self.requests.read(int.from_bytes(head, "big"))).value()
        return message

    def send(self, message: bytes) -> None:
        if os.getpid() != self.pid:
            raise CommandExecutionError("Natron cannot be reached from a forked process")
        with self._writing:
            rest = memoryview(message)
            while rest:
                rest = rest[os.write(REPLIES, rest) :]

    def log(self, level: int, text: str) -> None:
        if self.calls and os.getpid() == self.pid:
            self.send(codec.encode(("log", level, self.call.session.ledger.scrub(text))))

    def ask(self, head: tuple[Any, ...], *body: Any) -> Any:
        """Returns Natron's answer, which is still to be admitted."""
        with self.turn:
            self.send(codec.encode(head, body, self.call.session.ledger.marker() if body else None))
            try:
                message = self.receive()
                while message and message[0] == "request":
                    self.serve(message)
                    message = self.receive()
            except BaseException:  # such as a module's alarm: the answer would reach the next question
                message = None
            if not message:
                os._exit(70)
        if message[0] == "refusal":
            raise CommandExecutionError(message[1])
        return message[1]

    def invoke(self, kind: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Calls a function that is written in Go."""
        # log_callback is a function that edits what Salt's cmd.run logs, and cannot be sent.
        own = {key: value for key, value in kwargs.items() if not key.startswith("__") and key != "log_callback"}
        return self.call.session.ledger.admit(self.ask(("call", kind, name), args, own))

    def literal(self, text: str) -> str:
        """Returns a text that is written in Natron's own package, and so must not be taken for event text."""
        return str(self.call.session.ledger.admit(text))


link = Link()


def refusal(name: str, action: str) -> Callable[..., NoReturn]:
    """Returns what takes the place of a function of Salt's that cannot reach Natron."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise SaltClientError(f"{name} cannot be used with Natron: it would {action}")

    return refuse
