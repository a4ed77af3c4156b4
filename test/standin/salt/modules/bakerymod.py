import os
import time

import salt.channel.client
import salt.modules.cmdmod
import salt.utils.labels
from salt.utils.decorators import depends

__virtualname__ = "bakery"
__func_alias__ = {"list_": "list"}
__opts__ = {"bakery.flour": "rye", "oven": "none"}


def __virtual__():
    return __virtualname__


def list_():
    """Lists the loaves."""
    return ["rye", "spelt"]


@depends(False)
def deliver():
    return "delivered"


def option(name):
    return __opts__[name]


def call(function, *args):
    return __salt__[function](*args)


def has(function):
    return function in __salt__


def ask_master():
    return salt.channel.client.ReqChannel.factory(__opts__)


def remember():
    __context__.value()["loaves"] = 2
    return __salt__["cmd.run"](f"echo {__context__['loaves']} loaves", log_callback=str.strip)


def label(text):
    return __salt__["cmd.shell"](salt.utils.labels.command(text))


def label_directly(text):
    return salt.modules.cmdmod.run(salt.utils.labels.command(text), python_shell=True)


def echo_directly(text):
    return salt.modules.cmdmod.run(f"echo baked {text}")


def echo_words(text):
    return __salt__["cmd.run"](["echo", "-n", *text.split()])


def echo_whole(text):
    return salt.modules.cmdmod.run(["echo", "-n", text])


def wait(began):
    os.close(os.open(began, os.O_CREAT))
    time.sleep(600)
