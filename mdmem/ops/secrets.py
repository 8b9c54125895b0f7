"""Secrets in a person's own notes, which are reported and never rewritten."""

from mdmem.access.view import VaultView
from mdmem.notes.document import Document
from mdmem.privacy.secrets import find_secrets
from mdmem.results.sync import SecretLocation

# As in `auth.py#password: 607b81`, these put hashes of code after any name.
_FINGERPRINTS = ("hashes", "anchors", "inferred_anchors")


def _without_fingerprints(note: Document) -> str:
    text = note.text
    for entry in note.header.entries():
        if entry.key in _FINGERPRINTS:
            text = text.replace(entry.text, "\n" * entry.text.count("\n"), 1)
    return text


def find_in_notes(view: VaultView) -> list[SecretLocation]:
    found: dict[tuple[str, int], SecretLocation] = {}
    for path in sorted(view.read(lambda notes: notes.paths()).values()):
        note = view.load_if_there(path)
        text = _without_fingerprints(note) if note else ""
        for secret in find_secrets(text):
            line = text.count("\n", 0, secret.start) + 1
            found.setdefault((path, line), SecretLocation(path, line, secret.kind))
    return list(found.values())
