"""The one way that an operation changes the vault. Each change is judged as it is committed."""

import posixpath
import shlex
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from mdmem.access.backend import Backend
from mdmem.access.change import Change, FileEdit
from mdmem.access.policy import Policy, check_change
from mdmem.access.proposals import Proposals
from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there
from mdmem.notes.document import Document
from mdmem.sync import messages
from mdmem.sync.writer import Write, Writer, WriteWarning


class Transaction:
    """It holds the write lock, so what is read inside it is still there when it is written."""

    def __init__(self, backend: Backend, policy: Policy, writer: Writer) -> None:
        self._backend = backend
        self._policy = policy
        self._writer = writer
        self._root = backend.location.root
        self._proposals = Proposals(backend.location)
        self.pair: str | None = None
        """It marks the commits of one operation in two vaults, so that `undo` takes both back."""
        self._notices: list[str] = []
        self._unseen: set[str] = set()

    @property
    def warnings(self) -> list[str]:
        """What the caller should know of the commits so far."""
        about_git = (each for each in self._writer.warnings if each.path not in self._unseen)
        return list(dict.fromkeys(self._notices + worded(about_git, self._policy)))

    def commit(
        self,
        op: str,
        changes: Sequence[Change],
        title: str | None = None,
        files: Sequence[FileEdit] = (),
    ) -> list[Change]:
        """Make all the changes in one commit, or none. Returns them as they were made."""
        leaving = {each.before.path for each in changes if each.before and each.vacates}
        reviewed = [self._check(change, leaving) for change in changes]
        writes = [write for change in reviewed for write in self._writes(change)]
        if not any(change.deferred for change in reviewed):
            writes += [write for file in files for write in self._file_writes(file)]
        if reviewed and all(change.deferred for change in reviewed):
            op, title = "propose", messages.subject("Propose a change to", _paths(reviewed))
        elif op in ("approve", "reject"):
            self._policy.require_owner(f"{op} a proposal")
            writes += [w for each in reviewed if not each.vacates for w in self._unproposed(each)]
        try:
            title = title or messages.subject(op.capitalize(), _paths(reviewed))
            self._write(op, title, reviewed, writes)
        except MdmemError as error:
            if any(path in error.message for path in self._unseen):
                raise MdmemError(error.code, "a note changed meanwhile", error.hint) from None
            raise
        self._backend.index_written(self._writer.checkout)
        for asked, made in zip(changes, reviewed, strict=True):
            self._mention_approval(asked, made)
        return reviewed

    def _write(self, op: str, title: str, changes: list[Change], writes: list[Write]) -> None:
        self._writer.write(op, title, writes, *self._trailers)

    @property
    def _trailers(self) -> list[tuple[str, object]]:
        return [(messages.PAIR, self.pair)] if self.pair else []

    def commit_each(self, op: str, changes: Iterable[Change], title: str) -> dict[str, str]:
        """Commit more changes than memory should hold. Returns why each refused one was refused."""
        refused: dict[str, str] = {}

        def writes() -> Iterator[Write]:
            for change in changes:
                try:
                    reviewed = self._check(change, ())
                except MdmemError as error:
                    refused[change.path] = str(error)
                    continue
                self._mention_approval(change, reviewed)
                yield from self._writes(reviewed)

        failed = self._writer.write_many(op, title, writes())
        return refused | failed

    def save_unfinished(self, change: Change, title: str) -> None:
        """Write a note that is still growing, and commit it only now and then."""
        reviewed = self._check(change, ())
        (write,) = self._writes(reviewed)
        self._writer.write_unfinished(title, write)

    def update_file(
        self, op: str, title: str, path: str, update: Callable[[bytes | None], bytes | None]
    ) -> None:
        """Change a file that is no note, such as the vault's settings."""
        self._policy.require_owner(f"write to {path}")
        before = read_if_there(self._root / path)
        self._writer.write(op, title, [Write(path, before, update(before))])

    def _check(self, change: Change, leaving: Container[str]) -> Change:
        return check_change(self._root, self._policy, change, leaving)

    def _writes(self, change: Change) -> list[Write]:
        before, after = change.before, change.after
        if before and change.links_only and not self._policy.can_see(before):
            self._unseen.add(before.path)
        if before and after and change.deferred:
            waiting = self._proposals.of(before)
            if waiting and waiting[-1].text == after.text:
                return []
            path, data = self._proposals.new_file(before, after, self._writer.checkout.agent or "")
            return [Write(path, None, data)]
        if before and after and change.is_move:
            move = [
                Write(before.path, before.raw, None),
                Write(after.path, None, after.raw, before.path),
            ]
            return move + self._moved_proposals(before, after.path)
        write = Write(change.path, before.raw if before else None, after.raw if after else None)
        return [write] if after else [write, *self._unproposed(change)]

    def _file_writes(self, file: FileEdit) -> list[Write]:
        if file.old != file.new:
            self._policy.require_owner("move a file that is no note")
            return [Write(file.old, file.before, None), Write(file.new, None, file.after, file.old)]
        if self._writer.checkout.agent:
            self._unseen.add(file.old)
        return [Write(file.old, file.before, file.after)]

    def _unproposed(self, change: Change) -> list[Write]:
        """Return the writes that drop the changes that wait for a note."""
        waiting = self._proposals.of(change.before) if change.before else []
        files = (each.file for each in waiting)
        return [Write(file, read_if_there(self._proposals.root / file), None) for file in files]

    def _moved_proposals(self, old: Document, new: str) -> list[Write]:
        writes = []
        for each in self._proposals.of(old):
            data = read_if_there(self._proposals.root / each.file)
            target = self._proposals.file_for(new, posixpath.basename(each.file))
            if target != each.file:
                writes += [Write(each.file, data, None), Write(target, None, data, each.file)]
        return writes

    def _mention_approval(self, asked: Change, made: Change) -> None:
        command = (
            f"`mdmem approve {shlex.quote(self._backend.source.prefix + made.path)}`; tell them"
        )
        if made.deferred:
            self._notices.append(
                f"the note stays as it was, and this change waits until the user runs {command}"
            )
        elif made.after and made.after is not asked.after and made.after.flag("proposed"):
            self._notices.append(
                "this directive is only proposed, "
                f"and is not followed until the user runs {command}"
            )
        if self._writer.checkout.agent and made.after and made.after.get("share_with"):
            self._notices.append(f"the team gets it only once the user runs {command}")


def worded(warnings: Iterable[WriteWarning], policy: Policy) -> list[str]:
    return [text + (str(policy.explain(cause)) if cause else "") for text, cause, _ in warnings]


def _paths(changes: Sequence[Change]) -> list[str]:
    return [change.path for change in changes]
