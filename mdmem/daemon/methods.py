"""The methods of a vault that front ends may call through the daemon."""

WRITES = frozenset(
    "add edit move remove restore undo resolve log pin approve sweep begin_handoff accept_handoff"
    " link_project unlink_project rename_project remove_project capture ingest import_from"
    " sync rewrite retune".split()
)
_LISTS = (
    "notes tags history trash conflicts handoffs stale timeline projects"
    " settings retune open_sessions"
)
_OTHERS = (
    "read status conflict links loose_ends context stats write_context start_session recall"
    " last_injected export text pulse index"
)

METHODS = {
    **dict.fromkeys((*WRITES, *_OTHERS.split()), ""),
    **{name: name for name in _LISTS.split()},
    "search": "hits",
    "proposals": "notes",
}
"""Each method, and the key that its result goes under if that is a list."""
