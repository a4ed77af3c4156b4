"""Text and bytes."""

from __future__ import annotations

from typing import Any


def to_bytes(s: Any, encoding: str | None = None, errors: str = "strict") -> bytes:
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    if not isinstance(s, str):
        raise TypeError(f"want text or bytes, found {type(s).__name__}")
    return s.encode(encoding or "utf-8", "surrogateescape" if errors == "strict" else errors)


def to_str(s: Any, encoding: str | None = None, errors: str = "strict", normalize: bool = False) -> str:
    text = s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)
    if normalize:
        import unicodedata

        return unicodedata.normalize("NFC", text)
    return text


to_unicode = to_str


def to_num(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text


def to_none(text: Any) -> Any:
    return text if str(text).strip() else None


def is_quoted(value: Any) -> str:
    return value[0] if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else ""


def dequote(value: Any) -> Any:
    return value[1:-1] if is_quoted(value) else value
