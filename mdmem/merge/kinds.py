"""The kinds of conflict. Commit trailers hold these words, so they are part of the format."""

SAME_LINE = "same-line"
SAME_KEY = "same-key"
DELETE_EDIT = "delete-edit"
TWO_FILES = "two-files"
TWO_PLACES = "two-places"
OVERWRITTEN = "overwritten"

BOTH_LINES_KEPT = "where you both changed a line, both versions are kept"
