"""The version of Salt whose interface this package follows."""

from __future__ import annotations

__version__ = "3006.0"
__version_info__ = (3006, 0)
