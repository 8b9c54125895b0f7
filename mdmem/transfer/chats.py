"""Exports of ChatGPT, Claude.ai, Gemini and AI Studio."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mdmem.capture.events import ANSWER, PROMPT, Event
from mdmem.capture.transcripts import Json, Transcript, as_object, as_objects
from mdmem.files.state import short_hash
from mdmem.notes.dates import read_date
from mdmem.notes.prose import fenced
from mdmem.transfer.incoming import Incoming

TAKEOUT_GAP_SECONDS = 2 * 3600
_CITATION = re.compile("\ue200[^\ue201]{0,500}\ue201|[\ue203\ue204\ue206]|【\\d+†[^】]{0,200}】")


def _conversation(talk: Transcript, key: object, title: object, created: object) -> Incoming:
    key = key or short_hash(ascii([event.text for event in talk.events[:1]]).encode(), 16)
    return Incoming(
        f"{talk.agent}:{key}", str(title or ""), "conversation", talk=talk, created=created
    )


def _branch(nodes: dict[Any, Json], leaf: object, parent_key: str) -> list[Json]:
    """Return the messages from the root to `leaf`.

    They are what the user last saw, without the answers that were redone.
    """
    path: dict[object, Json] = {}
    while leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent_key)
    return list(path.values())[::-1]


def chatgpt(chat: Json) -> Incoming:
    nodes = {key: as_object(node) for key, node in as_object(chat["mapping"]).items()}
    leaf = chat.get("current_node")
    if leaf not in nodes:
        leaves = nodes.keys() - {node.get("parent") for node in nodes.values()}
        times = {
            key: as_object(nodes[key].get("message")).get("create_time") or 0 for key in leaves
        }
        leaf = max(sorted(times), key=times.__getitem__, default=None)
    talk = Transcript("chatgpt")
    for node in _branch(nodes, leaf, "parent"):
        message = as_object(node.get("message"))
        content = as_object(message.get("content"))
        role = as_object(message.get("author")).get("role")
        hidden = as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if hidden or role not in ("user", "assistant"):
            continue
        recipient = message.get("recipient") or "all"
        text = ""
        if content.get("content_type") == "code" and recipient in ("all", "python"):
            text = fenced(str(content.get("text") or ""), "python" if recipient == "python" else "")
        elif recipient == "all":
            parts = (as_object(p).get("text") or p for p in content.get("parts") or ())
            text = _CITATION.sub("", "\n\n".join(part for part in parts if isinstance(part, str)))
        when = message.get("create_time") or (None if talk.events else chat.get("create_time"))
        talk.add(Event(PROMPT if role == "user" else ANSWER, text), when)
    key = chat.get("conversation_id") or chat.get("id")
    return _conversation(talk, key, chat.get("title"), chat.get("create_time"))


def _claude_text(message: Json) -> str:
    parts = []
    for block in as_objects(message.get("content")):
        made = as_object(block.get("input")) if block.get("name") == "artifacts" else {}
        if block.get("type") == "text":
            parts.append(str(block.get("text") or ""))
        elif made.get("content"):
            parts.append(fenced(str(made["content"])))
    parts = parts or [str(message.get("text") or "")]
    for file in as_objects(message.get("attachments")):
        parts += [
            f"Attached: {file.get('file_name')}",
            fenced(str(file.get("extracted_content") or "")),
        ]
    return "\n\n".join(filter(None, parts))


def claude(chat: Json) -> Incoming:
    messages = as_objects(chat["chat_messages"])
    talk = Transcript("claude")
    if messages and all(each.get("parent_message_uuid") for each in messages[1:]):
        nodes = {each.get("uuid"): each for each in messages}
        leaf = chat.get("current_leaf_message_uuid")
        newest = max(reversed(messages), key=lambda each: str(each.get("created_at")))
        messages = _branch(
            nodes, leaf if leaf in nodes else newest.get("uuid"), "parent_message_uuid"
        )
    for message in messages:
        speaker = PROMPT if message.get("sender") == "human" else ANSWER
        talk.add(
            Event(speaker, _claude_text(message)),
            message.get("created_at") or chat.get("created_at"),
        )
    return _conversation(talk, chat.get("uuid"), chat.get("name"), chat.get("created_at"))


def ai_studio(chat: Json, name: str, modified: float) -> Incoming:
    """Read an AI Studio chat, which has no id and no title but its file's name."""
    talk = Transcript("ai-studio")
    for chunk in as_objects(as_object(chat["chunkedPrompt"]).get("chunks")):
        if isinstance(text := chunk.get("text"), str) and not chunk.get("isThought"):
            speaker = PROMPT if chunk.get("role") == "user" else ANSWER
            talk.add(Event(speaker, text), chunk.get("createTime") or modified)
    made = _conversation(talk, None, name, None)
    made.source += ":" + re.sub(r" ?\(\d+\)$", "", name)
    return made


def is_activity(entry: Json) -> bool:
    return "header" in entry and "title" in entry and "time" in entry


def takeout(entries: Iterable[Json]) -> Iterator[Incoming]:
    """Group the entries of a Google Takeout, each of them one exchange, into conversations.

    Those with no id are one conversation until a long pause.
    """
    from markdownify import markdownify

    chats = [each for each in entries if re.search("Gemini|Bard", str(each.get("header")))]
    # The word before each prompt is translated, and is known from the entries that were answered.
    answered = [str(each["title"]) for each in chats if each.get("safeHtmlItem")]
    prefix = re.compile(r"\S+(?: \S+){0,2}?: |\S+\s")
    prefixes = {"Prompted ", *(found[0] for title in answered if (found := prefix.match(title)))}
    talks: dict[str, Transcript] = {}
    loose = ""
    last = 0.0
    dated = ((when.timestamp(), each) for each in chats if (when := read_date(each.get("time"))))
    for time, entry in sorted(dated, key=lambda pair: pair[0]):
        title = str(entry["title"])
        lead = min(filter(title.startswith, prefixes), key=len, default="")
        if not lead:
            continue
        key = "".join(re.findall(r"/app/(?:c/)?(\w+)$", str(entry.get("titleUrl"))))
        if not key:
            if time - last >= TAKEOUT_GAP_SECONDS:
                loose = str(int(time))
            key = loose
            last = time
        talk = talks.setdefault(key, Transcript("gemini-app"))
        html = "".join(
            str(each.get("html") or "") for each in as_objects(entry.get("safeHtmlItem"))
        )
        talk.add(Event(PROMPT, title.removeprefix(lead)), time)
        talk.add(
            Event(ANSWER, markdownify(html, heading_style="ATX", escape_underscores=False)), time
        )
    return (_conversation(talk, key, None, None) for key, talk in talks.items())
