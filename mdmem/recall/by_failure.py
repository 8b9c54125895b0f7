"""What fixed a failure before: a session that saw it end, or a note that quotes it."""

import re

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.files.state import short_hash
from mdmem.notes.document import Document
from mdmem.recall.briefing import injectable
from mdmem.recall.failures import is_in, signature
from mdmem.recall.gists import note_line, text_of
from mdmem.recall.page import excerpt, quoted
from mdmem.recall.session_text import FIXED, recorded_fixes
from mdmem.search.search import Request

CANDIDATES = 12
NOTE_BYTES, CONCLUSION_BYTES = 700, 300
# A note is scanned only in the lines that have the failure's longest word.
MOST_LINES = 200


def known_fixes(view: VaultView, errors: list[str]) -> list[tuple[str, str]]:
    """Return the best written note and the latest session, each as a mark and the text to say."""
    if not (forms := signature(errors)):
        return []
    words = re.findall(r"\w+", " ".join(forms))
    # Sessions that only met the failure have all the same words but this one.
    request = Request(" ".join([*words, FIXED]), "keyword", CANDIDATES, rerank=False)
    paths = view.scores(request, injectable)
    written: list[tuple[Document, str]] = []
    sessions: list[tuple[Document, str]] = []
    for note in filter(None, map(view.load_if_there, paths)):
        if note.has_type("session"):
            if fix := _fix_in(note, errors):
                sessions.append((note, fix))
        elif not {"handoff", "directive", "source"} & set(map(str.lower, note.types)):
            lines = [line for line in note.text.splitlines() if _shares_a_word(line, forms)]
            if is_in(forms, lines[:MOST_LINES]):
                written.append((note, _around(text_of(note), forms, lines[:MOST_LINES])))
    sessions.sort(key=lambda each: str(each[0].updated), reverse=True)
    failure = short_hash(ascii(forms).encode())

    def said(notes: Snapshot) -> list[tuple[str, str]]:
        found = []
        for note, text in written[:1] + sessions[:1]:
            if key := notes.id_of(note.path):
                entry = notes.entries_of([key])[key]
                line = note_line(
                    notes, key, entry, entry.type, entry.updated[:10], "had this error"
                )
                # A session may have been named for something else, with no word of this fix.
                mark = f"failure {failure}" if note.has_type("session") else note.path
                found.append((mark, line + quoted(text, NOTE_BYTES)))
        return found

    return view.read(said)


def _around(text: str, forms: list[str], lines: list[str]) -> str:
    """Return a short text whole, and a long one from the paragraph that quotes the error."""
    quoting = next((line for line in lines if is_in(forms[:1], [line])), "")
    before = text.partition(quoting)[0] if quoting and quoting in text else ""
    return text[max(before.rfind("\n\n"), 0) :] if len(text) > NOTE_BYTES else text


def _shares_a_word(line: str, forms: list[str]) -> bool:
    return any(max(re.findall(r"\w+", form), key=len, default="") in line for form in forms)


def _fix_in(session: Document, errors: list[str]) -> str | None:
    """Either run may show more lines than the other, as when one was piped through `tail`."""
    for fix in reversed(list(recorded_fixes(session.body))):
        if is_in(signature(errors), fix.errors) or is_in(signature(fix.errors), errors):
            return f"{fix.what}\n{excerpt(fix.conclusion, CONCLUSION_BYTES)}"
    return None
