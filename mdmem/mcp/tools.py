"""The tools that agents get. Every word here is sent with every request that an agent makes."""

from dataclasses import replace

from mdmem.config.choices import EXPANSIONS, SCOPES
from mdmem.config.settings import SEARCH_MODES
from mdmem.mcp import actions, bulk
from mdmem.mcp.schema import Parameter, Tool

_TEXT = Parameter()
_FLAG = Parameter("boolean")
_NUMBER = Parameter("integer")
_LIST = Parameter("list")
_REFS = Parameter("list", "Paths, ids or titles")
_AT = Parameter(about="A past commit or date")
_SINCE = Parameter(about="2026-03-14, 7d, yesterday")

_TOOLS = [
    Tool(
        "memory_search",
        "Search notes (the user's, their teams') and this repository's docs. No query: the newest.",
        actions.search,
        {
            "query": Parameter(about='A question or keywords; also "phrase", start*, -word'),
            "queries": _LIST,
            "detail": Parameter(choices=("index", "snippets")),
            "expand": Parameter(choices=EXPANSIONS),
            "rerank": Parameter("boolean", "Slower, more exact"),
            "mode": Parameter(choices=SEARCH_MODES),
            "limit": _NUMBER,
            "budget": Parameter("integer", "Tokens"),
            "type": _TEXT,
            "tags": _LIST,
            "under": Parameter(about="A folder"),
            "since": _SINCE,
            "until": _TEXT,
            "where": Parameter("object", 'Frontmatter values, or ">6"'),
            "source": Parameter(about="personal, repo, team or a team's name"),
            "inactive": Parameter("boolean", "Also superseded and expired notes"),
            "project": Parameter(about="A name, a folder, or * for all; by default this one"),
        },
        read_only=True,
    ),
    Tool(
        "memory_read",
        "Read notes with their links, or a part or a past version.",
        actions.read,
        {
            "refs": _REFS,
            "section": Parameter(about="A heading"),
            "lines": Parameter(about="10:40"),
            "at": _AT,
        },
        required=("refs",),
        read_only=True,
    ),
    Tool(
        "memory_save",
        "Save a new note that will be useful in later sessions.",
        actions.save,
        {
            "title": _TEXT,
            "text": Parameter(about="Markdown that makes sense without this conversation"),
            "type": Parameter(
                about="fact, decision, pattern, bugfix, ...; directive for a rule to follow"
            ),
            "tags": _LIST,
            "scope": Parameter(about="By default project; team needs approval", choices=SCOPES),
            "files": Parameter("list", "Code it is about: a.py, a.py:10-20, a.py#name or a glob"),
            "supersedes": Parameter("list", "Notes it replaces"),
            "ttl": Parameter(about="Forget after, such as 30d"),
            "path": _TEXT,
        },
        required=("title", "text"),
    ),
    Tool(
        "memory_edit",
        "Change a note. Only what you name changes.",
        actions.edit,
        {
            "ref": _TEXT,
            "append": _TEXT,
            "old": Parameter(about="A passage to replace with new"),
            "new": Parameter(goes_with="old"),
            "body": Parameter(about="Replaces the whole text"),
            "set": Parameter("object", "Frontmatter; null removes a key"),
            "tags": Parameter("list", "To add"),
            "files": _LIST,
            "supersedes": _LIST,
            "confirm": Parameter("boolean", "Still true of its changed files"),
            "pinned": _FLAG,
            "move_to": _TEXT,
            "if_hash": Parameter(about="From memory_read"),
        },
        required=("ref",),
        destructive=True,
        idempotent=False,
    ),
    Tool(
        "memory_forget",
        "Remove notes that are wrong, or restore removed notes and past versions.",
        actions.forget,
        {"refs": _REFS, "restore": _FLAG, "at": _AT},
        required=("refs",),
        destructive=True,
    ),
    Tool(
        "memory_context",
        "The briefing to start work with: the user's rules, the open handoff, decisions.",
        actions.context,
        {"query": Parameter(about="The task at hand"), "budget": Parameter("integer", "Tokens")},
        read_only=True,
    ),
    Tool(
        "memory_why",
        "The decisions, fixes and sessions behind code. Ask before changing code you don't know.",
        actions.why,
        {"place": Parameter(about="a.py, a.py:10-20 or a.py#name")},
        required=("place",),
        read_only=True,
    ),
    Tool(
        "memory_handoff",
        "Leave unfinished work for the next agent (begin), look (peek), or take it up (accept).",
        actions.handoff,
        {
            "action": Parameter(choices=("begin", "peek", "accept")),
            "summary": _TEXT,
            "next": Parameter("list", "Next steps"),
            "questions": _LIST,
            "ref": _TEXT,
        },
        idempotent=False,
    ),
    Tool(
        "memory_timeline",
        "Recent work, or what surrounds the note ref; with history, its versions.",
        actions.timeline,
        {"ref": _TEXT, "history": _FLAG, "session": _TEXT, "since": _TEXT, "limit": _NUMBER},
        read_only=True,
    ),
    Tool(
        "memory_ingest",
        "Keep a document as a searchable note: a file or folder of this project, or a public URL.",
        bulk.ingest,
        {"source": Parameter(about="A path or a URL"), "title": _TEXT, "tags": _LIST},
        required=("source",),
        open_world=True,
    ),
    Tool(
        "memory_status",
        "The state of the project, the index and sync.",
        actions.status,
        {},
        read_only=True,
    ),
]
_ADMIN_TOOLS = [
    Tool(
        "memory_export",
        "Write notes as JSON to a new file in this project, or with no path return them.",
        bulk.export,
        {
            "path": _TEXT,
            "type": _TEXT,
            "tags": _LIST,
            "under": _TEXT,
            "since": _SINCE,
            "until": _TEXT,
        },
    ),
    Tool(
        "memory_import",
        "Import chats, transcripts or an export from a file or folder in this project.",
        bulk.import_from,
        {"path": _TEXT, "dry_run": _FLAG},
        required=("path",),
    ),
    Tool(
        "memory_sweep",
        "List expired and decayed notes, or with apply remove them.",
        bulk.sweep,
        {"apply": _FLAG},
        destructive=True,
    ),
    Tool("memory_sync", "Commit, pull and push now.", bulk.sync, {}, open_world=True),
]


def _with_project(tool: Tool) -> Tool:
    if "project" in tool.parameters:
        return tool
    return replace(tool, parameters={**tool.parameters, "project": _TEXT})


def tools_for(*, read_only: bool, admin: bool = False) -> list[Tool]:
    tools = _TOOLS + _ADMIN_TOOLS if admin else _TOOLS
    return [_with_project(tool) for tool in tools if tool.read_only or not read_only]
