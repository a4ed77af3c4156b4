"""What is of use outside a cloud driver."""

from __future__ import annotations

import socket
import time
from typing import Any

from salt.utils.event import SaltEvent


def fire_event(key: str, msg: Any, tag: str, sock_dir: Any = None, args: Any = None, transport: Any = None) -> None:
    SaltEvent(listen=False).fire_event({**(args or {}), key: msg}, tag)


def wait_for_port(host: str, port: int = 22, timeout: float = 900, gateway: Any = None) -> bool:
    if gateway:
        raise ValueError("Natron lacks the argument gateway")
    end = time.monotonic() + timeout
    while (left := end - time.monotonic()) > 0:
        try:
            socket.create_connection((host, int(port)), min(left, 5)).close()
            return True
        except OSError:
            time.sleep(min(left, 1))
    return False
