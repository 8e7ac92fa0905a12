"""Every error that a user can meet. A message names the cause and the next step."""


class TaskyardError(Exception):
    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class InvalidInput(TaskyardError):
    """A value is malformed, whatever the state of the board."""

    code = "invalid_input"


class BadFile(TaskyardError):
    """A file that the user wrote cannot be used; the message has its path and line."""

    code = "bad_file"


class NotFound(TaskyardError):
    code = "not_found"


class Refused(TaskyardError):
    """The request is well formed, but the board's rules do not allow it now."""

    code = "refused"


class LimitExceeded(Refused):
    code = "limit_exceeded"


class Forbidden(Refused):
    """This kind of actor may not do this."""

    code = "forbidden"


class StaleRun(Refused):
    """The calling run no longer owns its task. `outcome` is how it ended, if it is known."""

    code = "stale_run"
    outcome: str | None = None


class StorageError(TaskyardError):
    code = "storage_error"
