"""Git's filters, such as git-crypt and LFS, and whether this machine has them."""

from mdmem.errors import MdmemError
from mdmem.git.runner import split_z
from mdmem.sync.content import attributes
from mdmem.sync.repo import Repo


def is_set_up(repo: Repo, name: str) -> bool:
    return bool({f"filter.{name}.clean", f"filter.{name}.process"} & repo.config.keys())


def encrypts(name: str | None) -> bool:
    return (name or "").startswith("git-crypt")


def missing_filter(repo: Repo) -> MdmemError | None:
    head = repo.head()
    names = repo.git.run("ls-tree", "-r", "-z", "--name-only", head) if head else b""
    if b".gitattributes\0" not in names:
        return None
    paths = split_z(names)
    for name in sorted({each.get("filter", "") for each in attributes(repo, paths).values()}):
        if name and not is_set_up(repo, name):
            message = f"some files need the git filter {name}, which is not set up here"
            return MdmemError(
                "no_filter", message, "run `git-crypt unlock`" if encrypts(name) else "install it"
            )
    return None
