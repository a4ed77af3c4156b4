"""Errors whose message reaches the operator without a traceback."""

from __future__ import annotations

from typing import Any


class SaltException(Exception):
    def __init__(self, message: Any = "", *more: Any) -> None:
        super().__init__(message if isinstance(message, str) else str(message), *more)
        self.message = self.strerror = self.args[0]


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        super().__init__(f"{message}: {info}" if info else message)
        self.error, self.info = message, info


class AuthenticationError(SaltException):
    pass


class AuthorizationError(SaltException):
    pass


class CheckError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class FileserverConfigError(SaltException):
    pass


class GitLockError(SaltException):
    pass


class LoaderError(SaltException):
    pass


class MinionError(SaltException):
    pass


class PkgParseError(SaltException):
    pass


class PublishError(SaltException):
    pass


class SaltCacheError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltCloudException(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltDaemonNotRunning(SaltException):
    pass


class SaltMasterError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class SaltSystemExit(SaltException):
    pass


class SaltWheelError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class SaltCloudConfigError(SaltCloudException):
    pass


class SaltCloudExecutionFailure(SaltCloudException):
    pass


class SaltCloudExecutionTimeout(SaltCloudException):
    pass


class SaltCloudNotFound(SaltCloudException):
    pass


class SaltCloudSystemExit(SaltCloudException):
    pass
