"""The text of a new note, from its type's template."""

import re
from pathlib import Path
from typing import Any

from mdmem.config.dirs import templates_folder
from mdmem.errors import invalid
from mdmem.notes.document import parse_note, read_tags
from mdmem.notes.splice import new_entry

_PLACEHOLDER = re.compile(r"\{\{\s*(title|text|date|time|id|type|outline)\s*\}\}")
# Private-use characters stand in for the braces while the template's header is read as YAML.
_MARKED = re.compile("\ue000(\\w+)\ue001")


def _template(root: Path, note_type: str) -> Path:
    folders = (root / ".mdmem" / "templates", templates_folder() / "notes")
    names = [note_type.lower(), "note"] if re.fullmatch(r"[\w -]{1,64}", note_type) else ["note"]
    files = (folder / f"{name}.md" for name in names for folder in folders)
    # A link could copy any file of this machine into a note, and so to the remote.
    return next(
        f for f in files if f.is_file() and f.resolve().is_relative_to(f.parent.parent.resolve())
    )


def render_note(root: Path, fields: dict[str, Any], text: str) -> str:
    """Render a note with `fields` in its header. Values are substituted once, never evaluated."""
    file = _template(root, fields["type"])
    marked = _PLACEHOLDER.sub("\ue000\\1\ue001", file.read_text("utf-8-sig", errors="replace"))
    template = parse_note(file.name, marked.encode())
    if template.header.problem:
        raise invalid(f"the template {file} is unreadable ({template.problem})", "correct it")
    created = str(fields["created"])
    values = {key: fields[key] for key in ("title", "id", "type")}
    values |= {"text": text.strip("\n"), "date": created[:10], "outline": ""}
    values["time"] = created[11:16]

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [filled(item) for item in value]
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return _MARKED.sub(lambda m: values[m[1]], value) if isinstance(value, str) else value

    extra = filled(template.header.values)
    header = fields | {key: value for key, value in extra.items() if key not in fields}
    header["tags"] = list(read_tags([extra.get("tags"), fields.get("tags")]))
    body = template.body
    if text.strip():
        body = body.partition("\ue000outline\ue001")[0]
        if "\ue000text\ue001" not in body:
            body = body.rstrip("\n") + "\n\n\ue000text\ue001"
    body = filled(body).strip("\n")
    entries = "".join(new_entry(k, v) for k, v in header.items() if v is not None and v != [])
    return f"---\n{entries}---\n" + (f"\n{body}\n" if body else "")
