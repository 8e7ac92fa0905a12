"""Boards on PostgreSQL: the private file that says where each is, and the optional driver."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from taskyard.config import files
from taskyard.config.home import BoardDir
from taskyard.model.errors import BadFile, InvalidInput, StorageError
from taskyard.store.address import Address

if TYPE_CHECKING:
    from taskyard.store.postgres import PostgresDatabase


def read_address(directory: BoardDir) -> Address:
    try:
        return Address(**json.loads(files.read_text(directory.address)))
    except OSError as error:
        raise BadFile(f"{directory.address} cannot be read: {error.strerror}. Check its permissions.") from None
    except (ValueError, TypeError, AttributeError):
        raise BadFile(f'{directory.address} must be a JSON object with the texts "url" and "schema".') from None
    except InvalidInput as error:
        raise BadFile(f"{directory.address}: {error}") from None


def write_address(directory: BoardDir, address: Address) -> None:
    files.write_atomically(directory.address, json.dumps(asdict(address), indent=2) + "\n", 0o600)


def location(directory: BoardDir) -> str:
    """Where a board's database is, in a form that is safe to show."""
    return read_address(directory).public_url if directory.on_postgres else str(directory.database)


def driver(directory: BoardDir) -> "PostgresDatabase":
    """Not yet connected."""
    try:
        from taskyard.store.postgres import PostgresDatabase
    except ImportError:
        raise StorageError(
            "A board on PostgreSQL needs the extra `postgres`. In Taskyard's source directory, and with the Python "
            "that runs `kanban`, install it: pip install '.[postgres]'",
            code="missing_extra",
        ) from None

    def note(reached: bool) -> None:
        with suppress(OSError):  # It is only a hint.
            if reached:
                directory.outage.unlink()
            else:
                directory.outage.touch()

    return PostgresDatabase(read_address(directory), note)
