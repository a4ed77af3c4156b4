"""Keeps track of event text and secrets while they are ordinary Python strings.

A string that comes back as the very object that was given has its marks. In any other, a secret is found by its text.
Event text may have been cut up or changed, so it is found the other way round: once a call has been given some, whatever
is neither written in the site's code nor was given without marks counts as event text.
"""

from __future__ import annotations

import itertools
import re
from typing import Any, Callable, Iterable, Iterator, NamedTuple

EVENT, SECRET, QUOTED = 1, 2, 4
MASKED = "**********"
# How many strings of each sort are remembered, so that an engine does not grow for ever.
MEMORY = 50_000

# Finds a character that means something to a shell.
active = re.compile(r"[^A-Za-z0-9_@%+=:,./-]").search
# Finds the start of a tag or an expression of Jinja, Mako and their like.
templated = re.compile(r"\{[{%#]|\$\{|<%|^\s*%", re.MULTILINE).search
# Finds the words that a program would take for options, up to their values.
options_in = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*").findall


class Text(NamedTuple):
    """A string as stretches, each with its marks."""

    parts: tuple[tuple[str, int], ...]


def places(text: str, part: str) -> Iterator[tuple[int, int]]:
    at = text.find(part)
    while at >= 0:
        yield at, at + len(part)
        at = text.find(part, at + len(part))


def remember(memory: dict[Any, Any], key: object, value: object = None) -> None:
    memory[key] = value
    if len(memory) > 2 * MEMORY:
        for old in list(itertools.islice(memory, MEMORY)):
            del memory[old]


class Ledger:
    """What the calls of one session have been given."""

    def __init__(self, written: Callable[[], Iterable[str]]) -> None:
        self.has_events = False
        self._written = written
        self._given: dict[int, tuple[str, Text]] = {}
        self._plain: dict[str, None] = {}
        self._secrets: dict[str, None] = {}
        # Event text that a shell would act on, and what shlex.quote has made.
        self._hostile: dict[str, None] = {}
        self._quoted: dict[str, None] = {}
        # The options in each event text that has some.
        self._options: dict[str, set[str]] = {}

    def admit(self, value: Any) -> Any:
        """Returns a copy of a decoded value for a module to have."""
        kind = type(value)
        if kind is str:
            remember(self._plain, value)
        elif kind is dict:
            return {self.admit(key): self.admit(item) for key, item in value.items()}
        elif kind is list:
            return [self.admit(item) for item in value]
        elif kind is Text:
            return self._admit_text(value)
        elif kind is tuple:
            return tuple(self.admit(item) for item in value)
        return value

    def _admit_text(self, text: Text) -> str:
        whole = "".join(part for part, _ in text.parts)
        for part, mark in text.parts:
            if not mark:
                remember(self._plain, part)
            if mark & SECRET and part.strip():
                self._secrets[part.strip()] = self._secrets[repr(part.strip())[1:-1]] = None
            if mark & EVENT:
                self.has_events = True
                if "-" in part and (options := options_in(part)):
                    remember(self._options, part, set(options))
                if active(part):
                    remember(self._quoted if mark & QUOTED else self._hostile, part)
        if whole:
            remember(self._given, id(whole), (whole, text))
        return whole

    def quoted(self, text: str, word: str) -> None:
        """Notes that shlex.quote has made a word of a text."""
        if self.has_events and word != text:
            remember(self._quoted, word)
        if "'" in text and any(secret in text for secret in self._secrets):
            self._secrets[word] = None

    def is_event(self, text: str) -> bool:
        marker = self.marker()
        marked = marker(text) if marker else None
        return marked is not None and any(mark & EVENT for _, mark in marked.parts)

    def was_given(self, text: str) -> bool:
        """Reports whether this very string came with marks."""
        return id(text) in self._given

    def has_template_syntax(self, text: str) -> bool:
        """Reports whether a text holds event text that a template engine would act on."""
        return any(templated(part) and part in text for part in (*self._hostile, *self._quoted))

    def event_option(self, words: list[str]) -> str | None:
        """Returns an option of a command that event text has too, unless that text has stayed whole inside a value."""
        given: set[str] = {option for word in words if word.startswith("-") for option in options_in(word)[:1]}
        for part, options in self._options.items():
            if given & options and (part.startswith("-") or not any(part in word for word in words)):
                return min(given & options)
        return None

    def scrub(self, message: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            message = message.replace(secret, MASKED)
        return message

    def marker(self) -> Callable[[str], Text | None] | None:
        """Returns what finds the marks of the strings in one message, or None if there can be none."""
        if not self.has_events and not self._secrets:
            return None
        trusted = {*self._plain, *self._written()} if self.has_events else set()
        pieces = [piece for piece in trusted if active(piece)]
        hostile = "\0".join(self._hostile).lower()

        def mark(text: str) -> Text | None:
            if id(text) in self._given:
                return self._given[id(text)][1]
            suspect = self.has_events and text not in trusted
            secrets = [secret for secret in self._secrets if secret in text]
            if not text or not (suspect or secrets):
                return None
            marks = bytearray([EVENT if suspect else 0]) * len(text)
            if suspect and active(text):
                self._clear_trusted(text, marks, pieces, hostile)
            for secret in secrets:
                for start, end in places(text, secret):
                    marks[start:end] = bytes(mark | SECRET for mark in marks[start:end])
            if suspect:
                self._mark_quoted(text, marks)
            runs = re.finditer(rb"(.)\1*", bytes(marks), re.DOTALL)
            return Text(tuple((text[run.start() : run.end()], marks[run.start()]) for run in runs))

        return mark

    def _clear_trusted(self, text: str, marks: bytearray, pieces: list[str], hostile: str) -> None:
        for piece in pieces:
            for start, end in places(text, piece) if piece in text else ():
                # The code may happen to hold a piece of the event text, which its neighbours give away.
                windows = [(start - 1, end + 1)] if piece == " " else [(start - 1, end), (start, end + 1)]
                if not any(low >= 0 and high <= len(text) and text[low:high].lower() in hostile for low, high in windows):
                    marks[start:end] = bytes(end - start)
        for part in self._hostile:
            for start, end in places(text, part) if part in text else ():
                marks[start:end] = bytes([EVENT]) * (end - start)

    def _mark_quoted(self, text: str, marks: bytearray) -> None:
        for word in sorted((word for word in self._quoted if word in text), key=len, reverse=True):
            for start, end in places(text, word):
                found = set(marks[start:end])
                if not any(mark & QUOTED for mark in found):
                    secret = max(mark & SECRET for mark in found)
                    marks[start:end] = bytes([EVENT | QUOTED | secret]) * (end - start)
