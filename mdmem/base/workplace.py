"""A working folder: a repository, a folder that is linked to a project, or neither."""

from functools import cached_property
from pathlib import Path

from mdmem.base.home import read_json
from mdmem.base.place import Place
from mdmem.base.repository import Repository, find_repository, identity_of

FOLDER_LINKS = "linked-folders.json"


class Workplace:
    def __init__(self, place: Place, folder: str | None) -> None:
        self.folder = Path(folder).resolve() if folder else None
        self.repository: Repository | None = None
        self.linked: str | None = None
        self.root: Path | None = None
        """The top of the checkout, or of the linked folder."""
        found = find_repository(self.folder) if self.folder else None
        nested = found and place.root in found.root.parents
        if self.folder and (nested or not self.folder.is_relative_to(place.root)):
            own = identity_of(place.enrolment.get("remote") or "")
            self.repository = None if found and own and found.remote == own else found
            links = read_json(place.state / FOLDER_LINKS)
            top = next((f for f in (self.folder, *self.folder.parents) if str(f) in links), None)
            self.linked = links.get(str(top))
            self.root = self.repository.root if self.repository else top

    @cached_property
    def identity(self) -> str | None:
        repository = self.repository
        return (repository and (repository.remote or repository.first_commit)) or self.linked

    @property
    def main_root(self) -> Path | None:
        """For a worktree, the checkout that it was made from, which outlives it."""
        common = self.repository.common_dir if self.repository else None
        return common.parent if common and common.name == ".git" else self.root

    def is_one_of(self, repos: tuple[str, ...]) -> bool:
        """The first commit still matches after a remote is added."""
        if self.identity in repos:
            return True
        by_root = self.repository and any(repo.startswith("root:") for repo in repos)
        return bool(by_root and self.repository and self.repository.first_commit in repos)
