"""Guards for git's filters. Above all, what git-crypt covers must not leave as plain text."""

from mdmem.base.errors import MdmemError
from mdmem.notes.document import ENCRYPTED
from mdmem.sync.content import attributes, read_raw_blobs
from mdmem.sync.history import log
from mdmem.sync.repo import Repo


def is_set_up(repo: Repo, name: str) -> bool:
    return bool({f"filter.{name}.clean", f"filter.{name}.process"} & repo.config.keys())


def encrypts(name: str | None) -> bool:
    return (name or "").startswith("git-crypt")


def missing_filter(repo: Repo) -> MdmemError | None:
    paths = repo.blobs(repo.head())
    if not any(path.endswith(".gitattributes") for path in paths):
        return None
    for name in sorted({each.get("filter", "") for each in attributes(repo, paths).values()}):
        if name and not is_set_up(repo, name):
            message = f"some files need the git filter {name}, which is not set up here"
            return MdmemError(
                "no_filter", message, "run `git-crypt unlock`" if encrypts(name) else "install it"
            )
    return None


def refuse_plain_text(repo: Repo, tracking: str) -> None:
    """Commits made before a rule arrived hold files that the rule would have encrypted."""
    outgoing = log(repo, "HEAD", f"^{tracking}")
    blobs = sorted(
        {(c.path, c.new.oid) for made in outgoing for c in made.changes if c.new and c.new.is_file}
    )
    found = attributes(repo, {path for path, _ in blobs})
    covered = [pair for pair in blobs if encrypts(found.get(pair[0], {}).get("filter"))]
    contents = read_raw_blobs(repo, [oid for _, oid in covered])
    for (path, _), data in zip(covered, contents, strict=True):
        if data and not data.startswith(ENCRYPTED):
            reset = f"git reset {tracking.removeprefix('refs/remotes/')}"
            raise MdmemError(
                "plain_text",
                f"an unpushed commit holds {path} from before git-crypt covered it",
                f"`{reset}` drops those commits and keeps the files, which then go encrypted",
            )
