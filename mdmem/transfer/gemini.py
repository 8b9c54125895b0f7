"""Gemini's chats in a Google Takeout, and AI Studio's files."""

import re
from collections.abc import Iterable, Iterator

from mdmem.capture import omissions
from mdmem.capture.events import ANSWER, PROMPT, Event
from mdmem.capture.omissions import Omitted, kind_of
from mdmem.capture.transcripts import Json, Transcript, as_object, as_objects
from mdmem.notes.dates import read_date
from mdmem.transfer import chats
from mdmem.transfer.incoming import Incoming

TAKEOUT_GAP_SECONDS = 2 * 3600
_CHUNK_DETAILS = frozenset(
    ("role", "text", "parts", "tokenCount", "createTime", "finishReason", "isEdited", "isThought")
)


def ai_studio(chat: Json, name: str, modified: float) -> Incoming:
    """Read an AI Studio chat, which has no id and no title but its file's name."""
    talk = chats.new_chat("ai-studio")
    talk.omitted["system instruction"] += bool(chat.get("systemInstruction"))
    for chunk in as_objects(as_object(chat["chunkedPrompt"]).get("chunks")):
        if chunk.get("isThought"):
            talk.omitted[omissions.REASONING] += 1
            continue
        talk.omitted.update(kind_of("block", key) for key in chunk.keys() - _CHUNK_DETAILS)
        if isinstance(text := chunk.get("text"), str):
            speaker = PROMPT if chunk.get("role") == "user" else ANSWER
            talk.add(Event(speaker, text), chunk.get("createTime") or modified)
    made = chats.conversation(talk, None, name, None)
    made.source += ":" + re.sub(r" ?\(\d+\)$", "", name)
    return made


def is_activity(entry: Json) -> bool:
    return "header" in entry and "title" in entry and "time" in entry


def takeout(entries: list[Json]) -> Iterator[Incoming | Omitted]:
    """Group the entries of a Google Takeout, each of them one exchange, into conversations.

    Those with no id are one conversation until a long pause.
    """
    from markdownify import markdownify

    own = [each for each in entries if re.search("Gemini|Bard", str(each.get("header")))]
    yield Omitted("activity in another Google product", len(entries) - len(own))
    dated = [(when.timestamp(), each) for each in own if (when := read_date(each.get("time")))]
    yield Omitted("activity whose time cannot be read", len(own) - len(dated))
    prefixes = _prompt_prefixes(own)
    talks: dict[str, Transcript] = {}
    loose = ""
    last = 0.0
    for time, entry in sorted(dated, key=lambda pair: pair[0]):
        title = str(entry["title"])
        lead = min(filter(title.startswith, prefixes), key=len, default="")
        if not lead and not entry.get("safeHtmlItem"):
            yield Omitted("activity that is no prompt")
            continue
        key = "".join(re.findall(r"/app/(?:c/)?(\w+)$", str(entry.get("titleUrl"))))
        if not key:
            if time - last >= TAKEOUT_GAP_SECONDS:
                loose = str(int(time))
            key = loose
            last = time
        talk = talks.setdefault(key, chats.new_chat("gemini-app"))
        talk.omitted[omissions.FILE] += len(entry.get("attachedFiles") or ())
        html = "".join(
            str(each.get("html") or "") for each in as_objects(entry.get("safeHtmlItem"))
        )
        talk.add(Event(PROMPT, title.removeprefix(lead)), time)
        talk.add(
            Event(ANSWER, markdownify(html, heading_style="ATX", escape_underscores=False)), time
        )
    yield from (chats.conversation(talk, key, None, None) for key, talk in talks.items())


def _prompt_prefixes(entries: Iterable[Json]) -> set[str]:
    """Return the words before a prompt. They are translated, and the answered entries show them."""
    answered = (str(each["title"]) for each in entries if each.get("safeHtmlItem"))
    prefix = re.compile(r"\S+?\uff1a|\S+(?: \S+){0,2}?: |\S+\s")
    return {"Prompted ", *(found[0] for title in answered if (found := prefix.match(title)))}
