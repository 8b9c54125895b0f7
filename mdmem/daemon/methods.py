"""The methods of a vault that front ends may call through the daemon."""

WRITES = frozenset(
    (
        "add",
        "edit",
        "move",
        "remove",
        "restore",
        "undo",
        "resolve",
        "log",
        "pin",
        "approve",
        "sweep",
    )
) | {
    "begin_handoff",
    "accept_handoff",
    "link_project",
    "unlink_project",
    "rename_project",
    "remove_project",
}
_LISTS = (
    "notes",
    "tags",
    "history",
    "trash",
    "conflicts",
    "handoffs",
    "stale",
    "timeline",
    "projects",
)
_OTHERS = ("read", "status", "conflict", "links", "loose_ends", "context", "stats")

METHODS = {
    **dict.fromkeys((*WRITES, *_OTHERS), ""),
    **{name: name for name in _LISTS},
    "search": "hits",
}
"""Each method, and the key that its result goes under if that is a list."""
