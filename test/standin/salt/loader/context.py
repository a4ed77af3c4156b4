import abc
import contextvars

loader_ctxvar = contextvars.ContextVar("loader")


class NamedLoaderContext(abc.ABC):
    pass
