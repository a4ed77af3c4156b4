"""Job ids."""

from __future__ import annotations

import datetime
import re
from typing import Any


def gen_jid(opts: Any = None) -> str:
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%d%H%M%S%f")


def is_jid(jid: Any) -> bool:
    return isinstance(jid, str) and re.fullmatch(r"[0-9]{20}(_.+)?", jid) is not None


def jid_to_time(jid: Any) -> str:
    if not is_jid(str(jid)):
        return ""
    return datetime.datetime.strptime(str(jid)[:20], "%Y%m%d%H%M%S%f").strftime("%Y, %b %d %H:%M:%S.%f")
