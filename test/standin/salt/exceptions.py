class SaltException(Exception):
    pass


def __getattr__(name):
    """Makes any other exception when it is first asked for."""
    if name.startswith("_"):
        raise AttributeError(name)
    return globals().setdefault(name, type(name, (SaltException,), {}))
