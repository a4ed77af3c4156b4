import contextvars

loader_ctxvar = contextvars.ContextVar("loader")
