"""What teammates have done to the notes of the caller's project."""

from typing import NamedTuple

from mdmem.access.backend import backend_of
from mdmem.access.source_views import TeamView
from mdmem.notes.document import Document, parse_note
from mdmem.notes.metadata import metadata_of
from mdmem.notes.names import is_note
from mdmem.sync import messages
from mdmem.sync.content import read_blob
from mdmem.sync.history import log

MOST_COMMITS = 200


class TeamChange(NamedTuple):
    note: Document
    """The note as it is now, or as it was if it is gone."""
    what: str
    person: str


def head_of(team: TeamView) -> str | None:
    return backend_of(team).checkout().repo.head()


def changes_since(team: TeamView, known: str, head: str) -> list[TeamChange]:
    """Return the latest change to each note that the caller may see, newest first."""
    project = team.scope.project
    repo = backend_of(team).checkout().repo
    if not project or not repo.resolve(known):
        return []
    folders = tuple(folder or "." for folder in project.folders)
    people: dict[str, str] = {}
    for commit in log(repo, f"-{MOST_COMMITS}", head, f"^{known}", paths=folders):
        if commit.trailer(messages.DEVICE) != repo.device and commit.op != "merge":
            for change in commit.changes:
                people.setdefault(change.path, commit.author)
    changes = {each.path: each for each in repo.diff(known, head, renames=True)}
    found = []
    for path in (each for each in people if each in changes and is_note(each)):
        _, _, old, new = changes[path]
        note = team.load_if_there(path)
        if not new and old and old.is_file:
            gone = parse_note(path, read_blob(repo, path, old.oid))
            note = gone if team.policy.can_see(gone) else None
        if note and metadata_of(note).repos is None and team.scope.projects.owner(path) == project:
            what = "shared" if not old else "changed" if new else "removed"
            found.append(TeamChange(note, what, people[path]))
    return found
