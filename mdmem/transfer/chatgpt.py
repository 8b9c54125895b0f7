"""ChatGPT's export."""

import json
import re
from collections import Counter
from contextlib import suppress

from mdmem.capture import omissions
from mdmem.capture.events import ANSWER, PROMPT, Event
from mdmem.capture.omissions import kind_of
from mdmem.capture.transcripts import Json, as_object, as_objects
from mdmem.notes.prose import bullets, fenced
from mdmem.transfer import chats
from mdmem.transfer.incoming import Incoming

# A marker has its kind and its fields between private-use characters. The last form is a citation.
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201|【\\d+(?::\\d+)?†[^】]{0,200}】")
_CITED_SPAN = re.compile("[\ue203\ue204\ue206]")
_WHOLE_DOCUMENT = (".*", "(?s).*", r"[\s\S]*")


def conversation(chat: Json) -> Incoming:
    nodes = {key: as_object(node) for key, node in as_object(chat["mapping"]).items()}
    leaf = chat.get("current_node")
    if leaf not in nodes:
        leaves = nodes.keys() - {node.get("parent") for node in nodes.values()}
        times = {
            key: as_object(nodes[key].get("message")).get("create_time") or 0 for key in leaves
        }
        leaf = max(sorted(times), key=times.__getitem__, default=None)
    talk = chats.new_chat("chatgpt")
    reader = _MessageReader(talk.omitted)
    for node in chats.branch(talk, nodes, leaf, "parent"):
        if message := as_object(node.get("message")):
            role = as_object(message.get("author")).get("role")
            when = message.get("create_time") or (None if talk.events else chat.get("create_time"))
            talk.add(Event(PROMPT if role == "user" else ANSWER, reader.text(message, role)), when)
    key = chat.get("conversation_id") or chat.get("id")
    return chats.conversation(talk, key, chat.get("title"), chat.get("create_time"))


class _MessageReader:
    """This reads one chat's messages in order, and counts what it passes over in `omitted`."""

    def __init__(self, omitted: Counter[str]) -> None:
        self.omitted = omitted
        self.canvas: object = None
        """The name of the latest canvas, which an update does not repeat."""

    def _omit(self, kind: str) -> str:
        self.omitted[kind] += 1
        return ""

    def text(self, message: Json, role: object) -> str:
        content = as_object(message.get("content"))
        metadata = as_object(message.get("metadata"))
        recipient = str(message.get("recipient") or "all")
        kind = content.get("content_type")
        if role == "tool":
            self._parts(content)  # A picture that it drew is counted as one.
            return self._omit(omissions.TOOL_RESULT)
        if metadata.get("is_visually_hidden_from_conversation") or role == "system":
            return "" if content.get("parts") == [""] else self._omit(omissions.CONTEXT)
        if role not in ("user", "assistant"):
            return self._omit(kind_of("message", role))
        if kind == "model_editable_context":
            return self._omit(omissions.CONTEXT)
        if not content.keys() & {"parts", "text"}:
            return self._omit(kind_of("block", kind))
        for file in as_objects(metadata.get("attachments")):
            if not str(file.get("mime_type")).startswith("image/"):  # That is among the parts.
                self._omit(omissions.FILE)
        text = self._parts(content)
        if recipient != "all":
            return self._tool_call(recipient, text)
        if kind == "code":
            return fenced(text)
        return text if role == "user" else _MARKER.sub(self._marker, _CITED_SPAN.sub("", text))

    def _parts(self, content: Json) -> str:
        texts = []
        for part in content.get("parts") or [content.get("text") or ""]:
            text = part if isinstance(part, str) else as_object(part).get("text")
            if isinstance(text, str):
                texts.append(text)
            else:
                self._omit(kind_of("block", as_object(part).get("content_type")))
        return chats.paragraphs(*texts)

    def _marker(self, marker: re.Match[str]) -> str:
        """Return the words that a marker is shown as."""
        kind, *fields = (marker[1] or "cite").split("\ue202")
        with suppress(ValueError, LookupError, TypeError):
            if kind.endswith("entity"):
                return str(json.loads(fields[0])[1])
            if kind == "url":
                has_address = fields[-1].startswith(("http://", "https://")) and len(fields) > 1
                return f"[{fields[0]}]({fields[-1]})" if has_address else fields[0]
        if kind.endswith("cite"):
            return self._omit(omissions.CITATION)
        return self._omit(
            omissions.IMAGE if kind in ("i", "image_group") else kind_of("marker", kind)
        )

    def _tool_call(self, tool: str, text: str) -> str:
        if tool == "python":
            return fenced(text, "python")
        if tool == "bio":
            return f"Saved to memory: {text}"
        if tool.startswith("canmore."):
            # The JSON is cut short where the user stopped the answer.
            return self._canvas(text) or chats.written(self.canvas, text)
        return self._omit(omissions.TOOL_CALL)

    def _canvas(self, text: str) -> str:
        """Show a new canvas, its edits or its comments. An edit's pattern is never run."""
        try:
            call = as_object(json.loads(text, strict=False))
        except ValueError:
            return ""
        if "content" in call:
            self.canvas = call.get("name")
            language = str(call.get("type")).partition("code/")[2]
            return chats.written(self.canvas, call["content"], language)
        edits = (
            chats.written(self.canvas, edit.get("replacement") or "")
            if edit.get("pattern") in _WHOLE_DOCUMENT
            else chats.replaced(self.canvas, edit.get("pattern"), edit.get("replacement"))
            for edit in as_objects(call.get("updates"))
        )
        comments = (str(each.get("comment") or "") for each in as_objects(call.get("comments")))
        return chats.paragraphs(*edits, bullets(comments))
