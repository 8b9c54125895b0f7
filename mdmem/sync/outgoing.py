"""The last check before a push: commits made before a rule arrived can break that rule."""

from mdmem.base.errors import MdmemError
from mdmem.base.patterns import matcher
from mdmem.base.settings import VAULT_CONFIG
from mdmem.notes.document import ENCRYPTED
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import attributes, read_raw_blobs
from mdmem.sync.filters import encrypts
from mdmem.sync.history import Commit
from mdmem.sync.repo import Repo


def refuse_leaks(checkout: Checkout, outgoing: list[Commit], tracking: str) -> None:
    repo = checkout.repo
    changes = (change for commit in outgoing for change in commit.changes)
    blobs = sorted({(c.path, c.new.oid) for c in changes if c.new and c.new.is_file})
    paths = {path for path, _ in blobs}
    local = set(filter(matcher(checkout.settings.sync_local), paths - {VAULT_CONFIG}))
    if local and (unseen := local - repo.blobs(repo.resolve(tracking), local).keys()):
        raise _refusal(repo, tracking, min(unseen), "sync.local")
    found = attributes(repo, paths)
    covered = [pair for pair in blobs if encrypts(found.get(pair[0], {}).get("filter"))]
    contents = read_raw_blobs(repo, [oid for _, oid in covered])
    for (path, _), data in zip(covered, contents, strict=True):
        if data and not data.startswith(ENCRYPTED):
            raise _refusal(repo, tracking, path, "git-crypt")


def _refusal(repo: Repo, tracking: str, path: str, rule: str) -> MdmemError:
    reset = f"git reset {tracking.removeprefix('refs/remotes/')}"
    command = reset if repo.resolve(tracking) else "git update-ref -d HEAD; git read-tree --empty"
    return MdmemError(
        "would_leak",
        f"an unpushed commit holds {path} from before {rule} covered it, so nothing is pushed",
        f"`{command}` drops the unpushed commits and keeps the files, to be committed afresh",
    )
