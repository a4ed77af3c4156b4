"""The functions of cmd."""

from __future__ import annotations

import functools

from natron_host.link import link

run, run_all, run_stdout, run_stderr, retcode, shell = (
    functools.partial(link.invoke, "modules", "cmd." + name)
    for name in ("run", "run_all", "run_stdout", "run_stderr", "retcode", "shell")
)
_run_quiet, _run_all_quiet, _retcode_quiet = run, run_all, retcode
