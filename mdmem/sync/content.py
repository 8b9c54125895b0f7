"""Between a file's bytes and git's blob, by way of line-ending rules and filters like git-crypt."""

from collections.abc import Collection, Iterator, Sequence

from mdmem.base.git import join_z, split_z
from mdmem.sync.repo import Blob, Repo

_CONVERTING = ("filter", "text", "eol", "crlf", "ident", "working-tree-encoding")
READ_AT_ONCE = 200


def attributes(repo: Repo, paths: Collection[str]) -> dict[str, dict[str, str]]:
    """The attributes that convert each path's bytes. Paths with none are left out."""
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


def read_blobs(repo: Repo, wanted: Sequence[tuple[str, str]]) -> Iterator[bytes]:
    """The bytes that each (path, blob id) has as a file."""
    converted = attributes(repo, {path for path, _ in wanted})
    everything = repo.is_on("core.autocrlf")
    for start in range(0, len(wanted), READ_AT_ONCE):
        chunk = wanted[start : start + READ_AT_ONCE]
        plain = "".join(
            f"{oid}\n" for path, oid in chunk if not everything and path not in converted
        )
        output, at = repo.git.run("cat-file", "--batch", stdin=plain.encode()) if plain else b"", 0
        for path, oid in chunk:
            if everything or path in converted:
                # One at a time: in a batch, git reports the size from before the conversion.
                yield repo.git.run("cat-file", "--filters", f"--path={path}", oid)
            else:
                first = output.index(b"\n", at) + 1
                end = first + int(output[at:first].split()[2])
                yield output[first:end]
                at = end + 1


def read_blob(repo: Repo, path: str, oid: str) -> bytes:
    return next(read_blobs(repo, [(path, oid)]))


def store_blob(repo: Repo, path: str, data: bytes, mode: str) -> Blob:
    output = repo.git.run("hash-object", "-w", "--stdin", f"--path={path}", stdin=data)
    return Blob(mode, output.decode().strip())
