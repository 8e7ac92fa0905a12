"""A run's log: numbered parts, of which the first and the last few are kept."""

import os

PART_BYTES = 10 * 1024 * 1024
PARTS_KEPT = 5
GAP = b"\n[The middle of this log was dropped: it passed the limit of 50 MiB.]\n"
_CHUNK_BYTES = 1 << 18


def _part(path: str, number: int) -> str:
    return f"{path}.{number}" if number else path


def _parts(path: str) -> list[int]:
    """The numbers of the parts that exist. Only a log that has filled its first part can have more."""
    if not os.path.exists(path):
        return []
    if os.path.getsize(path) < PART_BYTES:
        return [0]
    directory, name = os.path.split(path)
    return [0, *sorted(int(each[len(name) + 1 :]) for each in os.listdir(directory) if each.startswith(f"{name}."))]


class LogWriter:
    """Writes a worker's output with its secrets masked, also where one is split between two reads."""

    def __init__(self, path: str, secrets: list[tuple[bytes, bytes]]) -> None:
        self._path = path
        self._secrets = secrets
        self._held = b""
        self._number = 0
        self._descriptor = self._open(0)
        self._room = PART_BYTES

    def write(self, chunk: bytes) -> None:
        data = self._held + chunk
        for secret, mask in self._secrets:
            data = data.replace(secret, mask)
        cut = min((self._possible_start(data, secret) for secret, _ in self._secrets), default=len(data))
        self._held = data[cut:]
        self._store(data[:cut])

    def close(self) -> None:
        self._store(self._held)
        os.close(self._descriptor)

    @staticmethod
    def _possible_start(data: bytes, secret: bytes) -> int:
        at = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
        while at >= 0 and not secret.startswith(data[at:]):
            at = data.find(secret[:1], at + 1)
        return at if at >= 0 else len(data)

    def _open(self, number: int) -> int:
        return os.open(_part(self._path, number), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def _store(self, data: bytes) -> None:
        try:
            while data:
                if not self._room:
                    self._rotate()
                written = os.write(self._descriptor, data[: self._room])
                self._room -= written
                data = data[written:]
        except OSError:
            pass  # A full disk costs output, but the worker must still be timed and stopped.

    def _rotate(self) -> None:
        full, self._descriptor = self._descriptor, self._open(self._number + 1)
        os.close(full)
        self._number += 1
        self._room = PART_BYTES
        if self._number >= PARTS_KEPT:
            os.unlink(_part(self._path, self._number - PARTS_KEPT + 1))


class LogReader:
    """Reads a log piece by piece, also while it grows."""

    def __init__(self, path: str, *, last_bytes: int | None = None) -> None:
        self._path = path
        self._number = self._offset = 0
        self.size = 0
        for number in reversed(_parts(path)):
            part_size = os.path.getsize(_part(path, number))
            if last_bytes is not None and self.size <= last_bytes:
                self._number, self._offset = number, max(0, self.size + part_size - last_bytes)
            self.size += part_size

    def read(self) -> bytes:
        """The next piece, or nothing if that is all so far."""
        try:
            with open(_part(self._path, self._number), "rb") as part:
                part.seek(self._offset)
                data = part.read(_CHUNK_BYTES)
        except FileNotFoundError:
            data = None
        if data:
            self._offset += len(data)
            return data
        if data is not None and self._offset < PART_BYTES:
            return b""
        later = [number for number in _parts(self._path) if number > self._number]
        if not later:
            return b""
        skipped = data is None or later[0] > self._number + 1
        self._number, self._offset = later[0], 0
        return GAP if skipped else self.read()


def ending(path: str, count: int) -> bytes:
    return b"".join(iter(LogReader(path, last_bytes=count).read, b""))
