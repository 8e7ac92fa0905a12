"""Taskyard: a durable task board for AI agents."""

__version__ = "0.1.0"

# Every keeper imports this package, so it loads nothing until asked, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from taskyard.board import Board
    from taskyard.model.actors import Actor
    from taskyard.model.errors import (
        BadFile,
        Forbidden,
        InvalidInput,
        LimitExceeded,
        NotFound,
        Refused,
        StaleRun,
        StorageError,
        TaskyardError,
    )
    from taskyard.model.records import Attachment, Comment, Event, Run, Task
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            from importlib import import_module

            for module in ("model.errors", "model.records", "model.actors", "board"):
                if found := getattr(import_module(f"taskyard.{module}"), name, None):
                    return found
        raise AttributeError(f"module 'taskyard' has no attribute {name!r}")


__all__ = [
    "Actor",
    "Attachment",
    "BadFile",
    "Board",
    "Comment",
    "Event",
    "Forbidden",
    "InvalidInput",
    "LimitExceeded",
    "NotFound",
    "Refused",
    "Run",
    "StaleRun",
    "StorageError",
    "Task",
    "TaskyardError",
]
