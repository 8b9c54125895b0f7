"""Recording the files, lines and symbols that a note is about, as they are now."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdmem.anchors.anchors import Anchor, fingerprints_of, glob_problem, is_glob, parse_anchor
from mdmem.anchors.checkout import LARGEST_CODE_BYTES, inside, lines_of
from mdmem.anchors.symbols import definitions_of, names_in
from mdmem.errors import invalid
from mdmem.git.repository import Repository
from mdmem.notes.metadata import Metadata, metadata_of
from mdmem.projects.moves import blob_of
from mdmem.projects.questions import question
from mdmem.projects.staleness import MOST_FILES, TIES, TiedCode, is_about_here, parts_of, ties_of
from mdmem.projects.workspace import Workspace

if TYPE_CHECKING:
    from mdmem.notes.document import Document
    from mdmem.projects.scope import Scope

MOST_INFERRED = 8


def anchor_in(root: Path, folder: Path, typed: str) -> Anchor:
    """Read a name that was typed in `folder`, and make its path relative to `root`."""

    def from_folder(name: str) -> str:
        return str(folder / name) if os.path.lexists(folder / name) else name

    typed = typed.replace("\0", "")
    is_file = os.path.lexists(root / from_folder(typed))
    anchor = Anchor(typed) if is_file else parse_anchor(typed)
    if is_glob(anchor.file) and not is_file:
        if problem := glob_problem(anchor.file):
            raise invalid(problem, "give simpler globs, one for each ending")
        return Anchor(anchor.file.replace("\\", "/").removeprefix("./"))
    file = inside(root, from_folder(anchor.file))
    if file is None:
        raise invalid(f"{anchor.file} is outside the repository", "name a file in it")
    return anchor._replace(file=file.relative_to(root).as_posix())


def record_files(
    scope: Scope, names: Sequence[str], note: Document | None, text: str
) -> tuple[dict[str, Any], list[str]]:
    """Return the keys that tie a note with this `text` to code, and any warnings.

    With no names, the note's own ties are recorded again, where they have moved to.
    """
    if not scope.workspace.is_repository:
        raise invalid("files are recorded only inside a code repository", "run this in one")
    if len(names) > MOST_FILES:
        raise invalid(f"that is {len(names)} files", f"name at most {MOST_FILES}")
    ties = None
    if note and not names:
        metadata = metadata_of(note)
        if not metadata.files:
            raise invalid(f"{note.path} names no files", "give it some")
        if not is_about_here(scope, note.path, metadata):
            raise invalid(f"{note.path} is about another repository", "run this in that one")
        ties = ties_of(metadata)
    keys, warnings = code_keys(scope.workspace, names, ties, names_in(text))
    # Another machine may have given them, and is to set no other key.
    return {key: keys.get(key) for key in TIES}, warnings


@question()
def code_keys(
    workspace: Workspace, names: Sequence[str], ties: dict[str, Any] | None, symbols: list[str]
) -> tuple[dict[str, Any], list[str]]:
    repository = workspace.repository
    assert repository and workspace.folder
    root = repository.root
    anchors = [anchor_in(root, workspace.folder, name) for name in names]
    dropped: list[str] = []
    if ties:
        anchors, dropped = _followed(repository, Metadata(**ties))
    files = {anchor.file: file for anchor in anchors if (file := inside(root, anchor.file))}
    parts = {str(each): _fingerprints(each, files[each.file]) for each in anchors if each.is_part}
    whole = {each.file: files[each.file] for each in anchors if not each.is_part}
    commit = repository.ask("rev-parse", "--short=10", "HEAD").decode().strip()
    keys = {
        "files": list(files) or None,
        "hashes": {name: blob_of(file) for name, file in files.items() if file.is_file()} or None,
        "anchors": parts or None,
        "inferred_anchors": _inferred(whole, symbols) or None,
        "commit": commit or None,
        "repo": workspace.identity,
    }
    missing = [name for name, file in files.items() if not file.exists() and not is_glob(name)]
    warnings = [f"there is no {name} in the repository" for name in missing]
    warnings += filter(None, (_ambiguity(each, files[each.file]) for each in anchors))
    return keys, warnings + [f"{name} is gone, so it is no longer tracked" for name in dropped]


def _ambiguity(anchor: Anchor, file: Path) -> str | None:
    spans = definitions_of(anchor.symbol, lines_of(file)) if anchor.symbol else []
    if len(spans) < 2:
        return None
    taken = Anchor(anchor.file, spans[0])
    return f"{anchor} is defined {len(spans)} times, and {taken} was taken; else give its lines"


def _fingerprints(anchor: Anchor, file: Path) -> str:
    lines = lines_of(file)
    if not lines and file.is_file() and file.stat().st_size > LARGEST_CODE_BYTES:
        message = f"{anchor.file} is over {LARGEST_CODE_BYTES:,} bytes, so its lines are not read"
        raise invalid(message, "name the whole file")
    if not lines:
        raise invalid(f"there is no text file {anchor.file} in the repository", "check its name")
    if not (span := anchor.span_in(lines)):
        if anchor.symbol:
            hint = f"check its name, or give its lines, as in {anchor.file}:10-20"
            raise invalid(f"no definition of {anchor.symbol} was found in {anchor.file}", hint)
        raise invalid(f"there is no {anchor}", f"give lines from 1 to {len(lines):,}")
    return str(fingerprints_of(anchor, span, lines))


def _inferred(files: dict[str, Path], symbols: list[str]) -> dict[str, str]:
    """Return an anchor for each of the symbols that one of the files defines."""
    found: dict[str, str] = {}
    for name, file in files.items():
        for anchor in (Anchor(name, symbol=symbol) for symbol in symbols):
            if len(found) < MOST_INFERRED and anchor.span_in(lines_of(file)):
                found[str(anchor)] = _fingerprints(anchor, file)
    return found


def _followed(repository: Repository, metadata: Metadata) -> tuple[list[Anchor], list[str]]:
    """Return a note's ties as they are named now, and those that are gone."""
    code = TiedCode(repository, metadata._replace(inferred_anchors=None))
    anchors = []
    gone = []
    for part in parts_of(metadata, inferred=False):
        file, found = code.place_of(part)
        if found.span:
            # A symbol that was renamed, or that has namesakes, goes on by its lines.
            by_name = Anchor(file, symbol=part.symbol)
            lines = lines_of(inside(repository.root, file))
            is_same = part.symbol and by_name.span_in(lines) == found.span
            anchors.append(by_name if is_same else Anchor(file, found.span))
            continue
        gone.append(str(part))
        if lines_of(inside(repository.root, file)):
            anchors.append(Anchor(file))
    for name in code.whole_files:
        present = code.present_name(name)
        if present and inside(repository.root, present):
            anchors.append(Anchor(present))
        else:
            gone.append(name)
    return anchors, gone
