"""One run: three clones, and people who do what `status` tells them."""

import re
from collections import Counter
from contextlib import nullcontext, suppress
from itertools import count

from .machines import Failed, Remote, watching
from .oracle import Oracle

NOTES = 28
# Most edits go to the first few notes, so that they collide.
BUSY = re.compile(r"note-[0-3]\b")
SECRET_LINE = re.compile(r"^password: .*\n", re.M)


class Run:
    def __init__(self, folder, clones, *, careful):
        self.folder, self.clones = folder, clones
        self.remote = Remote(folder / "remote.git")
        self.oracle = Oracle(self.remote, careful=careful)
        self.events = Counter()
        self._numbers = count(100)
        self.chores = []
        """What people still have to put right, as functions."""
        for number in range(NOTES):
            place = "" if BUSY.match(f"note-{number}") else f"box-{number % 3}/"
            clones[0].write(f"{place}note-{number}.md", self.new_note(with_id=number % 2))
        for clone in clones:
            clone.call("init", remote=str(self.remote.path))

    def new_note(self, *, with_id=False):
        token = self.oracle.token
        name = f"id: n{len(self.oracle.typed)}\n" if with_id else ""
        header = f"---\n{name}tags: [{token()}]\nstatus: {token()} # {token()}\n---\n"
        lines = "".join(f"- item {token()}\n" for _ in range(3))
        return f"{header}\n# Heading\n\n{lines}\n```sh\nrun {token()}\n```\n"

    def unique(self, stem):
        return f"{stem}-{next(self._numbers)}"

    def pick_note(self, clone, dice):
        notes = [file for file in clone.notes() if file.read_text().startswith("---")]
        busy = [file for file in notes if BUSY.match(file.name)]
        return dice.choice(busy if busy and dice.random() < 0.8 else notes or [None])

    def sync(self, clone, moment=None, *, judged=True):
        """Sync a clone, and return the error if there is one."""
        error = None
        try:
            with watching(moment) if moment else nullcontext():
                clone.sync()
        except Failed as failure:
            error = failure
        if judged:
            self.oracle.check_remote()
            self.look(clone, just_synced=not error)
        return error

    def look(self, clone, *, just_synced=False):
        status = clone.status()
        self.oracle.check_status(clone, status, just_synced=just_synced)
        return status

    def attend(self, clone):
        """Sync, and follow the next steps of `status`. Say whether it then says safe."""
        clone.offline = False
        for _ in range(4):
            synced = not self.sync(clone, judged=False)
            status = self.look(clone, just_synced=synced)
            if status["safe"]:
                return True
            with suppress(Failed):
                self._follow(clone, status)
        return False

    def _follow(self, clone, status):
        error = status["error"] or {"code": None, "hint": ""}
        for path, text in clone.files().items():
            if SECRET_LINE.search(text):
                clone.write(path, SECRET_LINE.sub("", text))
        if dropped := [each["path"] for each in status["skipped"] if each.get("kind") == "dropped"]:
            self.events["allow what a rewrite dropped"] += 1
            clone.call("allow", dropped)
        elif "holds revert" in error["hint"]:
            self.events["revert"] += 1
            clone.call("revert")
        elif "mdmem restore" in error["hint"]:
            clone.call("restore")
        elif re.search(r"mdmem (--team \w+ )?init", error["hint"]):
            clone.call("init")

    def put_right(self):
        while self.chores:
            self.chores.pop(0)()

    def finish(self):
        self.put_right()
        for clone in self.clones * 2:
            self.attend(clone)
        for clone in self.clones:
            error = self.sync(clone)
            status = clone.status()
            self.oracle.report("got stuck", error or status["error"] or status["skipped"])
        self.oracle.check_end(self.clones)
