"""The binary form of values, as internal/lang/value/codec.go has it."""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Mapping, MappingView
from typing import Any, Callable

from natron_host.marks import Text

NONE, FALSE, TRUE, INT, FLOAT, STRING, TEXT, LIST, DICT, SPELLING = range(10)
MAX_DEPTH = 64
MAX_MESSAGE = 256 << 20


def to_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def to_text(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "surrogateescape")


class Encoder:
    def __init__(self, marker: Callable[[str], Text | None] | None) -> None:
        self.out = bytearray()
        self.marker = marker

    def number(self, n: int) -> None:
        while n > 0x7F:
            self.out.append(n & 0x7F | 0x80)
            n >>= 7
        self.out.append(n)

    def head(self, code: int, n: int) -> None:
        self.out.append(code)
        self.number(n)

    def string(self, text: str) -> None:
        marked = self.marker(text) if self.marker else None
        data = to_bytes(text)
        self.head(TEXT if marked else STRING, len(data))
        self.out += data
        if marked:
            self.number(sum(1 for _, mark in marked.parts if mark))
            at = 0
            for part, mark in marked.parts:
                size = len(to_bytes(part))
                if mark:
                    self.number(at)
                    self.number(size)
                    self.out.append(mark)
                at += size

    def value(self, value: Any, depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(f"lists and dicts are nested more than {MAX_DEPTH} deep, or hold themselves")
        if isinstance(value, str):
            self.string(value)
        elif value is None or isinstance(value, bool):
            self.out.append(NONE if value is None else FALSE + value)
        elif isinstance(value, int):
            if -(1 << 63) <= value < 1 << 63:
                self.head(INT, (value << 1) ^ (value >> 63))
            else:
                self.string(str(value))
        elif isinstance(value, float):
            self.out += struct.pack(">Bd", FLOAT, value)
        elif isinstance(value, (list, tuple, set, frozenset, range, MappingView)):
            items: Any = value
            self.head(LIST, len(items))
            for item in items:
                self.value(item, depth + 1)
        elif isinstance(value, Mapping):
            self.head(DICT, len(value))
            for key, item in value.items():
                self.value(key, depth + 1)
                self.value(item, depth + 1)
        else:
            self.value(plain(value), depth + 1)


def plain(value: Any) -> Any:
    """Returns the data that stands for an object."""
    if isinstance(value, (bytes, bytearray)):
        return to_text(value)
    if isinstance(value, io.StringIO):
        return value.getvalue()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__next__"):
        return list(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, BaseException) or type(value).__module__ in ("decimal", "uuid", "ipaddress"):
        return str(value)
    raise TypeError(f"a value of the type {type(value).__name__} is not data, and cannot be given to Natron")


def encode(head: tuple[Any, ...], body: tuple[Any, ...] = (), marker: Callable[[str], Text | None] | None = None) -> bytes:
    """Returns a message. Only the strings of its body can have marks."""
    encoder = Encoder(None)
    encoder.head(LIST, len(head) + len(body))
    for item in head:
        encoder.value(item)
    encoder.marker = marker
    for item in body:
        encoder.value(item)
    if len(encoder.out) > MAX_MESSAGE:
        raise ValueError(f"the value is larger than {MAX_MESSAGE >> 20} MiB")
    return struct.pack(">I", len(encoder.out)) + encoder.out


class Decoder:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def number(self) -> int:
        n = shift = 0
        while True:
            byte = self.byte()
            n |= (byte & 0x7F) << shift
            if byte < 0x80:
                return n
            shift += 7

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def text(self) -> Text:
        data, parts, at = self.take(self.number()), [], 0
        for _ in range(self.number()):
            start, size, mark = self.number(), self.number(), self.byte()
            parts += [(to_text(data[at:start]), 0), (to_text(data[start : start + size]), mark)]
            at = start + size
        return Text(tuple((part, mark) for part, mark in [*parts, (to_text(data[at:]), 0)] if part))

    def key(self) -> Any:
        key = self.value()
        return tuple(key) if type(key) is list else key

    def value(self) -> Any:
        code = self.byte()
        if code == STRING:
            return to_text(self.take(self.number()))
        if code == LIST:
            return [self.value() for _ in range(self.number())]
        if code == DICT:
            return {self.key(): self.value() for _ in range(self.number())}
        if code == INT:
            n = self.number()
            return (n >> 1) ^ -(n & 1)
        if code == FLOAT:
            return struct.unpack(">d", self.take(8))[0]
        if code == TEXT:
            return self.text()
        if code == SPELLING:
            self.take(self.number())
            return self.value()
        return None if code == NONE else code == TRUE
