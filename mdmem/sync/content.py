"""Converting between a file's bytes and git's blob, by line-ending rules and filters."""

from collections.abc import Collection, Iterator, Sequence

from mdmem.git.runner import GitError, join_z, split_z
from mdmem.sync.repo import Blob, Repo

_CONVERTING = ("filter", "text", "eol", "crlf", "ident", "working-tree-encoding")
READ_AT_ONCE = 200


def attributes(repo: Repo, paths: Collection[str]) -> dict[str, dict[str, str]]:
    """Return the attributes that convert each path's bytes. Paths with none are left out."""
    found: dict[str, dict[str, str]] = {}
    if paths:
        output = repo.git.run(
            "check-attr", "-z", "--stdin", *_CONVERTING, stdin=join_z(list(paths))
        )
        fields = iter(split_z(output))
        for path, name, value in zip(fields, fields, fields, strict=True):
            if value not in ("unspecified", "unset"):
                found.setdefault(path, {})[name] = value
    return found


def read_raw_blobs(repo: Repo, oids: Sequence[str]) -> Iterator[bytes]:
    for start in range(0, len(oids), READ_AT_ONCE):
        names = "".join(f"{oid}\n" for oid in oids[start : start + READ_AT_ONCE])
        output, at = repo.git.run("cat-file", "--batch", stdin=names.encode()), 0
        while at < len(output):
            first = output.index(b"\n", at) + 1
            description = output[at:first].split()
            if len(description) < 3:
                raise GitError(
                    "cat-file", f"fatal: the object {description[0].decode()} is missing"
                )
            at = first + int(description[2]) + 1
            yield output[first : at - 1]


def read_blobs(repo: Repo, wanted: Sequence[tuple[str, str]]) -> Iterator[bytes]:
    """Yield the bytes that each (path, blob id) has as a file."""
    paths = {path for path, _ in wanted}
    converted = paths if repo.is_on("core.autocrlf") else attributes(repo, paths).keys()
    plain = read_raw_blobs(repo, [oid for path, oid in wanted if path not in converted])
    for path, oid in wanted:
        if path in converted:
            # One at a time: in a batch, git reports the size from before the conversion.
            yield repo.git.run("cat-file", "--filters", f"--path={path}", oid)
        else:
            yield next(plain)


def read_blob(repo: Repo, path: str, oid: str) -> bytes:
    return next(read_blobs(repo, [(path, oid)]))


def store_blob(repo: Repo, path: str, data: bytes, mode: str) -> Blob:
    output = repo.git.run("hash-object", "-w", "--stdin", f"--path={path}", stdin=data)
    return Blob(mode, output.decode().strip())
