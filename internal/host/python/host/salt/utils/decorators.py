"""Decorators."""

from __future__ import annotations

import functools

memoize = functools.lru_cache(maxsize=None)
