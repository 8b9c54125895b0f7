"""Secrets in a person's own notes, which are reported and never rewritten."""

from mdmem.access.view import VaultView
from mdmem.privacy.secrets import find_secrets
from mdmem.results.sync import SecretLocation


def find_in_notes(view: VaultView) -> list[SecretLocation]:
    found: dict[tuple[str, int], SecretLocation] = {}
    for path in sorted(view.read(lambda notes: notes.paths()).values()):
        note = view.load_if_there(path)
        text = note.text if note else ""
        for secret in find_secrets(text):
            line = text.count("\n", 0, secret.start) + 1
            found.setdefault((path, line), SecretLocation(path, line, secret.kind))
    return list(found.values())
