import os


def __virtual__():
    return os.path.exists(os.path.join(__opts__["root_dir"], "out", "millstone")), "there is no millstone"


def grind():
    return "flour"
