"""The lines of a checkout that a caller is asking about."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mdmem.anchors.checkout import inside, lines_of
from mdmem.anchors.fingerprints import DISTINCT_CHARACTERS, fingerprint
from mdmem.anchors.symbols import Span
from mdmem.errors import MdmemError
from mdmem.projects.questions import question
from mdmem.projects.tying import anchor_in
from mdmem.projects.workspace import Workspace


class Focus(NamedTuple):
    """Lines of a file. With no `spans`, it is all of them."""

    file: str
    lines: Sequence[str]
    spans: Sequence[Span] = ()
    replaced: Sequence[str] = ()
    """The lines that an edit has just taken out."""
    exists: bool = True


def as_focus(fields: Sequence[Any]) -> Focus:
    """Restore the types of one that has travelled as JSON."""
    focus = Focus(*fields)
    return focus._replace(spans=[Span(*span) for span in focus.spans])


@question()
def focus_on(workspace: Workspace, place: str) -> Focus:
    """Read a file, some lines or a symbol, as they are typed."""
    assert workspace.root and workspace.folder
    anchor = anchor_in(workspace.root, workspace.folder, place)
    file = inside(workspace.root, anchor.file)
    if file and file.is_dir():
        anchor = anchor._replace(file=f"{anchor.file}/")
    lines = lines_of(file)
    span = anchor.span_in(lines) if anchor.is_part else None
    if anchor.is_part and not span:
        hint = "check the file's name and its lines"
        raise MdmemError("not_found", f"there is no {anchor}", hint)
    # A single line is often a bare bracket, or the twin of another.
    is_single = span and span.first == span.last
    if span and is_single and not fingerprint(lines[span.first - 1], DISTINCT_CHARACTERS):
        span = Span(max(span.first - 2, 1), span.last + 2)
    return Focus(anchor.file, lines, [span] if span else (), exists=bool(file and file.exists()))
