"""Attachments: files that outlive a workspace.

The bytes are on disk and synced before their row commits, so a row never lacks its file.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from taskyard.board.session import Session
from taskyard.config import files
from taskyard.model import limits, values, views
from taskyard.model.actors import Action
from taskyard.model.errors import InvalidInput, LimitExceeded, NotFound, TaskyardError
from taskyard.model.records import Attachment, JsonObject, Task
from taskyard.store import attachments
from taskyard.store.database import Tx

_ARTIFACTS = 1000


class Copied(NamedTuple):
    path: Path
    size: int
    content_type: str | None = None


class Attaching(Session):
    def attach(
        self,
        task_id: str | None,
        source: str | os.PathLike[str] | BinaryIO,
        *,
        name: str | None = None,
        content_type: str | None = None,
        author: str | None = None,
    ) -> Attachment:
        """Keep a copy of a file or a stream. A name that is taken becomes `name (1).ext`."""
        task = self._task_for_upload(task_id, "contribute")
        content_type, by = values.optional_label(content_type, "content type"), self._signature(author, "author")
        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                check_file(path := Path(source), "file")
                source, name = stack.enter_context(path.open("rb")), name or path.name
            copied = stack.enter_context(self._undone_on_refusal())
            copied.append(self._copy(task, values.label(name or "", "attachment's name", 4096), source))
            with self._write("contribute", "attach files") as tx:
                return self._record_attachment(tx, task, copied[0]._replace(content_type=content_type), by)

    def remove_attachment(self, attachment_id: int) -> Attachment:
        with self._write("manage", "remove attachments") as tx:
            if (attachment := attachments.get(tx, values.count(attachment_id, "The attachment's number"))) is None:
                raise NotFound(f"There is no attachment {attachment_id}. `kanban attachments ID` lists a task's.")
            attachments.delete(tx, attachment.id)
            tx.record(attachment.task_id, "attachment_removed", {"filename": attachment.filename})
        Path(self.dir.attachment(attachment)).unlink(missing_ok=True)
        return attachment

    def attachments(self, task_id: str | None = None) -> list[Attachment]:
        with self._read() as tx:
            return attachments.of_task(tx, self._find(tx, task_id).id)

    def attachment_json(self, attachment: Attachment) -> JsonObject:
        return views.attachment(attachment, self.dir.attachment(attachment))

    def _artifacts(self, task_id: str | None, names: Iterable[str]) -> AbstractContextManager[list[Copied]]:
        """Copies of a hand-off's declared files. A relative name is looked for in the workspace."""
        declared = [values.label(name, "artifact", 4096) for name in values.sequence(names, "artifacts", _ARTIFACTS)]
        return self._copies(task_id, declared) if declared else nullcontext([])

    @contextmanager
    def _copies(self, task_id: str | None, declared: list[str]) -> Iterator[list[Copied]]:
        task = self._task_for_upload(task_id, "work")
        sources = dict.fromkeys(Path(self.workspace(task), os.path.expanduser(name)) for name in declared)
        for source in sources:
            check_file(source, "artifact")
        with self._undone_on_refusal() as copied:
            for source in sources:
                with source.open("rb") as content:
                    copied.append(self._copy(task, source.name, content))
            yield copied

    def _task_for_upload(self, task_id: str | None, action: Action) -> Task:
        """Refuse before any bytes are copied. The write that follows checks all this again."""
        with self._read() as tx:
            if self.actor.kind == "run":
                self._own_run(tx)
            self.permit(action, "attach files")
            return self._find_own(tx, task_id)

    @contextmanager
    def _undone_on_refusal(self) -> Iterator[list[Copied]]:
        copied: list[Copied] = []
        try:
            yield copied
        except TaskyardError:
            for each in copied:
                each.path.unlink()
            raise

    def _copy(self, task: Task, name: str, content: BinaryIO) -> Copied:
        for target in self._free_names(task, name):
            try:
                file = target.open("xb")
                break
            except FileExistsError:
                continue
        try:
            with file:
                while chunk := content.read(limits.MIB):
                    file.write(chunk)
                    check_size(file.tell(), name)
                size = file.tell()
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            target.unlink()
            raise
        self._sync(task)
        return Copied(target, size)

    def _free_names(self, task: Task, name: str) -> Iterator[Path]:
        """`name.ext`, `name (1).ext` and so on, in the task's folder."""
        plain = Path("".join(each if each.isprintable() else "_" for each in name).replace("\\", "/")).name
        if plain in ("", "..") or len(plain.encode()) > 240:
            raise InvalidInput(f"{values.shown(name)} cannot be a file's name. Give one of 1 to 240 bytes.")
        first = self.dir.attachments / task.id / plain
        first.parent.mkdir(parents=True, exist_ok=True)
        taken = {each.filename for each in self.attachments(task.id)}  # also if someone has deleted the file
        numbered = (first.with_stem(f"{first.stem} ({number})") for number in count(1))
        yield from (path for path in chain([first], numbered) if path.name not in taken)

    def _sync(self, task: Task) -> None:
        files.sync_directory(self.dir.attachments / task.id)
        files.sync_directory(self.dir.attachments)

    def _record_attachments(self, tx: Tx, task: Task, copied: list[Copied], by: str | None = None) -> list[str]:
        """Gives their paths."""
        for each in copied:
            self._record_attachment(tx, task, each, by)
        return [str(each.path) for each in copied]

    def _record_attachment(self, tx: Tx, task: Task, copied: Copied, by: str | None = None) -> Attachment:
        from mimetypes import guess_type

        name = copied.path.name
        content_type = copied.content_type or guess_type(f"./{name}")[0]
        attachment = Attachment(
            tx.next_id("attachment"), task.id, name, content_type, copied.size, by or self.actor.name, tx.now
        )
        attachments.ATTACHMENTS.insert(tx, [attachment])
        payload = {"filename": name, "size": attachment.size, "by": attachment.uploaded_by}
        tx.record(task.id, "attached", payload, self.actor.run_id)
        return attachment


def check_file(path: Path, what: str) -> None:
    if not os.path.isfile(path):
        problem = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise NotFound(f"The {what} {path} {problem}. Correct the path and try again.", code=f"missing_{what}")
    check_size(path.stat().st_size, path.name)


def check_size(size: int, name: str) -> None:
    if size > limits.ATTACHMENT_BYTES:
        raise LimitExceeded(f"{name} is over the limit of {limits.size(limits.ATTACHMENT_BYTES)} for an attachment.")
