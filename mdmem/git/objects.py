"""Git's names for content, computed without running git."""

import hashlib


def blob_id(data: bytes) -> str:
    """Return the id that git gives these bytes, so that a file can be checked against a commit."""
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
