"""The notebooks of @lotargo/memory_plugin, which have one fact on each line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from mdmem.capture.omissions import Omitted
from mdmem.files.state import short_hash
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, read_tags
from mdmem.notes.prose import headline
from mdmem.transfer.incoming import Incoming, Origin

_FACT = re.compile(
    r"[-*] \[(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)[:\d]*)?\] "
    r"(?:\*\*(.+?)\*\* ?(?:--|[—–:-]) ?)?(.*)"
)
_FACT_KEY = re.compile(r"(?:^|,)\s*(id|ttl|keep|supersedes|supersededBy|inject|tags|kind):")
_HEADING = re.compile(r"# (?:Global Memory|Memory: .*)")
_PROJECT = re.compile(r"<!-- ?(?:key|path): ?(git:local:|git:|path:)?(.*?) ?-->")
_HOURS = {"h": 1, "d": 24, "": 24, "w": 168, "m": 720}
# The plugin takes a fact with one of these tags, and no `kind`, for a directive.
_DIRECTIVE_TAG = re.compile(
    r"(?i)behaviou?r|directive|instructions?|persona|pref(?:erences?)?|speech|style|tone"
)


def is_notebook(note: Document) -> bool:
    lines = _lines(note)
    is_empty = bool(lines) and all(map(_is_frame, lines))
    return note.header.kind == "none" and (is_empty or any(map(_FACT.match, lines)))


def _lines(note: Document) -> list[str]:
    return [line.rstrip() for line in re.split(r"[\r\n]", note.body) if line.strip()]


def _is_frame(line: str) -> bool:
    return bool(_HEADING.fullmatch(line) or _PROJECT.fullmatch(line))


def _origin(note: Document) -> Origin | None:
    if note.name == "global":
        return None
    named = _PROJECT.search(note.text)
    if not named:
        return Origin(name=note.name)
    scheme, place = named.groups()
    if scheme == "git:local:":  # The repository has no remote, and this is its folder's name.
        return Origin(name=place)
    if scheme == "git:":
        return Origin(remote=place if "://" in place or "@" in place else f"https://{place}")
    return Origin(folder=place)


def _is_set(meta: dict[str, str], key: str) -> bool:
    return meta.get(key, "0") not in ("0", "false")


def _type(meta: dict[str, str]) -> str:
    if meta.get("kind") in ("fact", "directive"):
        return meta["kind"]
    is_tagged = any(map(_DIRECTIVE_TAG.fullmatch, read_tags(meta.get("tags"))))
    return "directive" if is_tagged or _is_set(meta, "inject") else "fact"


def facts(note: Document) -> Iterator[Incoming | Omitted]:
    origin = _origin(note)
    parsed = []
    for line in _lines(note):
        if fact := _FACT.match(line):
            text, opening, comment = fact[4].rpartition("<!--")
            _, *pairs = _FACT_KEY.split(comment.strip().removesuffix("-->").strip())
            meta = dict(zip(pairs[::2], map(str.strip, pairs[1::2]), strict=True))
            meta = meta if opening else {}
            parsed.append((fact, text.strip() if meta else fact[4].strip(), meta))
        elif not _is_frame(line):
            yield Omitted("line that is no fact")
    for fact, text, meta in parsed:
        when = None
        end = None
        with suppress(ValueError, OverflowError):
            when = datetime.fromisoformat(f"{fact[1]} {fact[2] or '12:00'}").astimezone()
            if (ttl := re.fullmatch(r"(\d+)\s*([hdwm]?)", meta.get("ttl", ""))) and int(ttl[1]):
                end = timestamp(when + timedelta(hours=int(ttl[1]) * _HOURS[ttl[2]]))
        key = meta.get("id") or short_hash(f"{note.name} {fact[0]}".encode())
        older = {each.get("id", "") for _, _, each in parsed if each.get("supersededBy") == key}
        older |= set(map(str.strip, meta.get("supersedes", "").split(",")))
        is_pinned = _is_set(meta, "keep") or _is_set(meta, "inject")
        yield Incoming(
            f"lotargo:{key}",
            fact[3] or headline(text),
            _type(meta),
            text,
            created=when and timestamp(when),
            tags=read_tags(meta.get("tags")),
            keys={"pinned": is_pinned or None, "forget_after": end},
            origin=origin,
            supersedes=[f"lotargo:{old}" for old in sorted(older) if old],
        )
