"""Claude.ai's export: conversations, memories and projects."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from mdmem.capture import omissions
from mdmem.capture.events import ANSWER, PROMPT, Event
from mdmem.capture.omissions import Omitted, kind_of
from mdmem.capture.transcripts import Json, as_object, as_objects
from mdmem.notes.prose import fenced, headline
from mdmem.transfer import chats
from mdmem.transfer.incoming import Incoming
from mdmem.transfer.items import Item

MEMORY_KEYS = frozenset(("conversations_memory", "project_memories", "memory_files"))
_WRITING_TOOLS = ("artifacts", "create_file", "str_replace")
_PROSE_SUFFIXES = ("", ".md", ".markdown", ".txt", ".pdf", ".doc", ".docx", ".odt", ".rtf")


def conversation(chat: Json) -> Incoming:
    messages = as_objects(chat["chat_messages"])
    talk = chats.new_chat("claude")
    talk.omitted[omissions.SUMMARY] += bool(chat.get("summary"))
    if messages and all(each.get("parent_message_uuid") for each in messages[1:]):
        nodes = {each.get("uuid"): each for each in messages}
        leaf = chat.get("current_leaf_message_uuid")
        newest = max(reversed(messages), key=lambda each: str(each.get("created_at")))
        messages = chats.branch(
            talk, nodes, leaf if leaf in nodes else newest.get("uuid"), "parent_message_uuid"
        )
    for message in messages:
        speaker = PROMPT if message.get("sender") == "human" else ANSWER
        talk.add(
            Event(speaker, _text(message, talk.omitted)),
            message.get("created_at") or chat.get("created_at"),
        )
    return chats.conversation(talk, chat.get("uuid"), chat.get("name"), chat.get("created_at"))


def _text(message: Json, omitted: Counter[str]) -> str:
    parts = []
    for block in as_objects(message.get("content")):
        if block.get("type") in ("text", "voice_note"):
            parts.append(str(block.get("text") or ""))
            omitted[omissions.CITATION] += len(as_objects(block.get("citations")))
        elif block.get("name") in _WRITING_TOOLS and (shown := _artifact(block)):
            parts.append(shown)
        else:
            omitted[kind_of("block", block.get("type"))] += 1
    if not any(parts):
        parts = [str(message.get("text") or "")]
    with_text = set()
    for file in as_objects(message.get("attachments")):
        with_text.add(file.get("file_name"))
        parts += [
            f"Attached: {file.get('file_name')}",
            fenced(str(file.get("extracted_content") or "")),
        ]
    for file in as_objects(message.get("files")):
        if file.get("file_name") not in with_text:
            omitted[omissions.IMAGE if file.get("file_kind") == "image" else omissions.FILE] += 1
    return chats.paragraphs(*parts)


def _artifact(block: Json) -> str:
    given = as_object(block.get("input"))
    name = given.get("path") or given.get("title") or given.get("id")
    if text := given.get("file_text") or given.get("content"):
        return chats.written(name, text, str(given.get("language") or ""))
    if given.get("old_str") or given.get("new_str"):
        return chats.replaced(name, given.get("old_str"), given.get("new_str"))
    return ""


def memories(entry: Json, item: Item) -> Iterator[Incoming | Omitted]:
    account = f"claude:memory:{entry.get('account_uuid') or ''}"
    if text := entry.get("conversations_memory"):
        yield Incoming(account, "Claude.ai's memory", "note", _as_text(text), created=item.modified)
    for key, text in as_object(entry.get("project_memories")).items():
        text = _as_text(text)
        title = f"Claude.ai's memory of {_project_name(item, key) or headline(text, 40)}"
        yield Incoming(f"{account}:{key}", title, "note", text, created=item.modified)
    for file in as_objects(entry.get("memory_files")):
        path = str(file["path"])
        yield Incoming(
            f"{account}:{path}",
            f"Claude.ai's memory: {path.strip('/').removesuffix('.md')}",
            "note",
            _as_text(file.get("content") or ""),
            created=file.get("updated_at") or item.modified,
        )
    for key in entry.keys() - MEMORY_KEYS - {"account_uuid"}:
        yield Omitted(kind_of("field", key))
    if isinstance(listed := entry.get("project_memories"), list):
        yield Omitted(kind_of("field", "project_memories"), len(listed))


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return fenced(json.dumps(value, ensure_ascii=False, indent=2), "json")


def _project_name(item: Item, key: str) -> str:
    """Look a project's name up in the rest of the export, as a memory has only its id."""
    names = ["projects.json"]
    if key.replace("-", "").isalnum():
        names += [f"projects/{key}.json", f"../projects/{key}.json"]
    for name in names:
        with suppress(OSError, ValueError), item.beside(name) as stream:
            held = json.load(stream, strict=False)
            for each in as_objects(held if isinstance(held, list) else [held]):
                if each.get("uuid") == key:
                    return str(each.get("name") or "")
    return ""


def is_project(entry: Json) -> bool:
    return "uuid" in entry and bool(entry.keys() & {"prompt_template", "docs"})


def project(entry: Json) -> Iterator[Incoming | Omitted]:
    """Yield a project and its documents as sources. It is no repository, so they are global."""
    if entry.get("is_starter_project"):
        yield Omitted("Claude.ai's example project")
        return
    source = f"claude:project:{entry['uuid']}"
    name = str(entry.get("name") or "Untitled project")
    instructions = entry.get("prompt_template")
    yield Incoming(
        source,
        name,
        "source",
        chats.paragraphs(
            str(entry.get("description") or ""),
            f"## Instructions\n\n{instructions}" if instructions else "",
        ),
        created=entry.get("created_at"),
        updated=entry.get("updated_at"),
    )
    for document in as_objects(entry.get("docs")):
        file_name = str(document.get("filename") or "Untitled")
        suffix = PurePosixPath(file_name).suffix.lower()
        text = str(document.get("content") or "")
        yield Incoming(
            f"{source}:{document.get('uuid') or file_name}",
            f"{name}: {file_name}",
            "source",
            text if suffix in _PROSE_SUFFIXES else fenced(text, suffix[1:]),
            created=document.get("created_at") or entry.get("created_at"),
        )
