"""Ordered dicts."""

from __future__ import annotations

from collections import OrderedDict as OrderedDict
from collections import defaultdict

DefaultOrderedDict = defaultdict
