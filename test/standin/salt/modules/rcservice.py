from salt.loader.context import NamedLoaderContext

__virtualname__ = "service"


def __virtual__():
    return isinstance(__context__, (dict, NamedLoaderContext))


def restart(name):
    return "rc restarted " + name


def offline():
    return True
