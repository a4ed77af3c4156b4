import shlex
import subprocess

__virtualname__ = "cmd"


def __virtual__():
    return __virtualname__


def _run(cmd, python_shell=False):
    words = cmd if python_shell or isinstance(cmd, list) else shlex.split(cmd)
    return subprocess.check_output(words, shell=python_shell, text=True).strip()


def run(cmd, python_shell=False):
    return _run(cmd, python_shell=python_shell)
