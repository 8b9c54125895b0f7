"""Runs with a team: beside the vault that is simulated, or as that vault."""

from contextlib import suppress

from .machines import Clone, Failed, Remote
from .oracle import tokens_in
from .run import Run

TEAM = "acme"


class RunWithTeam(Run):
    """One person's three machines, which have all joined a team and now and then share a note."""

    def __init__(self, folder, clones, *, careful):
        super().__init__(folder, clones, careful=careful)
        self.team = Remote(folder / f"{TEAM}.git")
        self.shared = set()
        for clone in clones:
            clone.call("join_team", str(self.team.path))

    def finish(self):
        super().finish()
        self.oracle.report("lost an edit", sorted(self.shared - tokens_in(self.team.text())))
        history = self.team.history()
        self.oracle.report("published a secret", sorted(tokens_in(history) - self.shared))
        self.oracle.report("published a secret", [s for s in self.oracle.secrets if s in history])


def share(run, clone, dice):
    if file := run.pick_note(clone, dice):
        text = file.read_text()
        with suppress(Failed):
            clone.call("share", f"./{file.relative_to(clone.root).as_posix()}")
            run.shared |= tokens_in(text)
            run.oracle.edited(text, "")
            run.events["shared"] += 1


class Member(Clone):
    """One of three people. What is simulated is their clone of the team's vault."""

    is_of_a_team = True

    def __init__(self, folder):
        super().__init__(folder)
        super().call("init")
        Remote(folder.parent / "remote.git")
        super().call("join_team", str(folder.parent / "remote.git"), name=TEAM)
        self.root = self.home / "mdmem-teams" / TEAM

    def call(self, name, /, *args, **options):
        if name != "add":
            return super().call(name, *args, **options, of_team=TEAM)
        # No command adds to a team's vault, so an editor does, and a command commits that.
        title, text = args
        path = f"{options.get('path', '')}{title}.md"
        self.write(path, f"---\ntitle: {title}\n---\n{text}\n")
        return self.call("edit", path)
