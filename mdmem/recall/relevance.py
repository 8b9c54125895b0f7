"""Which global notes have something to do with the project that an agent is briefed on."""

from collections.abc import Set

from mdmem.access.snapshot import Snapshot
from mdmem.files.patterns import fold
from mdmem.notes.metadata import DEFAULT_IMPORTANCE
from mdmem.projects.manifests import tools_in, words_in


def unrelated(notes: Snapshot, keys: Set[int], name: str) -> set[int]:
    """Return those of `keys` that share no subject with the project called `name`.

    What the user has marked as always wanted is never among them.
    """
    scope, entries = notes.scope, notes.entries()
    own = notes.of_this_project()
    tags = {fold(tag) for key in keys - own for tag in entries[key].tags}
    languages, tools = tools_in(scope.workspace, sorted(tags))
    own_tags = (fold(tag) for key in own for tag in entries[key].tags)
    subjects = {*words_in(name), *languages, *own_tags}
    written = own - notes.of_type("session")
    mentioned = {*tools, *subjects} | words_in(" ".join(entries[key].title for key in written))
    wanted = notes.of_type("directive", "handoff")

    def is_related(key: int) -> bool:
        entry, metadata = entries[key], notes.metadata_of(key)
        if key in wanted or metadata.pinned or metadata.importance > DEFAULT_IMPORTANCE:
            return True
        if metadata.repo and scope.workspace.is_one_of((metadata.repo,)):
            return True
        return bool(words_in(entry.title) & subjects or set(map(fold, entry.tags)) & mentioned)

    return {key for key in keys - own if not is_related(key)}
