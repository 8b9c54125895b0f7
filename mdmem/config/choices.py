"""The values that some arguments can take. Front ends list them without loading their logic."""

OWN_SCOPES = ("global", "project", "branch", "session")
SCOPES = (*OWN_SCOPES, "team")
EXPANSIONS = ("passage", "block", "section")
FINGERPRINT_KEYS = ("hashes", "anchors", "inferred_anchors", "lines_written")
"""These keys of a note hold hashes of code, which are of no use to a reader or to a search."""
BOOKKEEPING_KEYS = (
    *("files", "commit", "commits", "branch", "session", "session_note", "machine", "reviewed"),
    *("source_hash", "text_hash", "last_message", "pinned_by", "share_with", "superseded_by"),
)
"""A search finds a note by these keys, and never shows them."""
