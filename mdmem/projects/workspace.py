"""A working folder: a repository, a folder that is linked to a project, or neither."""

from functools import cached_property
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.config.settings import VAULT_CONFIG
from mdmem.config.teams import joined_teams
from mdmem.files.state import read_json
from mdmem.git.repository import Repository, find_repository, identity_of

FOLDER_LINKS = "linked-folders.json"


def _is_team(location: VaultLocation, root: Path) -> bool:
    return (root / VAULT_CONFIG).exists() and root in (t.root for t in joined_teams(location))


class Workspace:
    def __init__(self, location: VaultLocation, folder: str | None) -> None:
        self.folder = Path(folder).resolve() if folder else None
        self.repository: Repository | None = None
        self.linked: str | None = None
        self.root: Path | None = None
        """The top of the checkout, or of the linked folder."""
        found = find_repository(self.folder) if self.folder else None
        nested = found and location.root in found.root.parents
        if self.folder and (nested or not self.folder.is_relative_to(location.root)):
            own = identity_of(location.init_record.get("remote") or "")
            is_memory = found and ((own and found.remote == own) or _is_team(location, found.root))
            self.repository = None if is_memory else found
            links = read_json(location.state / FOLDER_LINKS)
            top = next((f for f in (self.folder, *self.folder.parents) if str(f) in links), None)
            self.linked = links.get(str(top))
            self.root = self.repository.root if self.repository else top

    @cached_property
    def identity(self) -> str | None:
        repository = self.repository
        if not repository:
            return self.linked
        return repository.remote or repository.first_commit or self.linked

    @property
    def main_root(self) -> Path | None:
        """Return the root; for a worktree, the checkout that it came from, which outlives it."""
        common = self.repository.common_dir if self.repository else None
        return common.parent if common and common.name == ".git" else self.root

    def is_one_of(self, repos: tuple[str, ...]) -> bool:
        """Say whether `repos` names this workspace.

        The first commit still matches after a remote is added.
        """
        if self.identity in repos:
            return True
        if not self.repository or not any(repo.startswith("root:") for repo in repos):
            return False
        return self.repository.first_commit in repos
