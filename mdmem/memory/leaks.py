"""Secrets in a person's own notes, which are reported and never rewritten."""

from dataclasses import dataclass

from mdmem.base.secrets import find_secrets
from mdmem.memory.context import Context
from mdmem.notes.write import read_if_there


@dataclass(frozen=True)
class Leak:
    path: str
    line: int
    kind: str


def leaks(context: Context) -> list[Leak]:
    found: dict[tuple[str, int], Leak] = {}
    for path in sorted(context.read(lambda store: store.paths()).values()):
        text = (read_if_there(context.place.root / path) or b"").decode(errors="replace")
        for secret in find_secrets(text):
            line = text.count("\n", 0, secret.start) + 1
            found.setdefault((path, line), Leak(path, line, secret.kind))
    return list(found.values())
