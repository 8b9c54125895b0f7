"""A working folder: a repository, a folder that is linked to a project, or neither."""

from functools import cached_property
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.config.settings import VAULT_CONFIG
from mdmem.config.teams import joined_teams
from mdmem.files.state import read_json
from mdmem.git.repository import find_repository, identity_of
from mdmem.projects.caller import Caller
from mdmem.results.remote import Questions, RemoteCheckout

FOLDER_LINKS = "linked-folders.json"


def _is_team(location: VaultLocation, root: Path) -> bool:
    return (root / VAULT_CONFIG).exists() and root in (t.root for t in joined_teams(location))


def _is_memory(location: VaultLocation, remote: str | None) -> bool:
    return bool(remote) and remote == identity_of(location.init_record.get("remote") or "")


class Workspace:
    def __init__(self, location: VaultLocation | None, folder: str | None) -> None:
        """A machine that uses a server has no `location`."""
        self.folder = Path(folder).resolve() if folder else None
        self.repository = find_repository(self.folder) if self.folder else None
        self.linked: str | None = None
        self.root = self.repository.root if self.repository else None
        """The top of the checkout, or of the linked folder, if that is on this machine."""
        self.elsewhere: RemoteCheckout | None = None
        """A repository on another machine. Only `projects.questions` can read its files."""
        self.questions: Questions | None = None
        if location and self.folder:
            self._beside_vault(location, self.folder)

    def _beside_vault(self, location: VaultLocation, folder: Path) -> None:
        """Follow `project link`, and take no vault for a repository of code."""
        found = self.repository
        is_nested = found and location.root in found.root.parents
        if folder.is_relative_to(location.root) and not is_nested:
            self.repository = self.root = None
            return
        if found and (_is_memory(location, found.remote) or _is_team(location, found.root)):
            self.repository = None
        links = read_json(location.state / FOLDER_LINKS)
        top = next((each for each in (folder, *folder.parents) if str(each) in links), None)
        self.linked = links.get(str(top))
        self.root = self.repository.root if self.repository else top

    @staticmethod
    def of(location: VaultLocation, caller: Caller) -> "Workspace":
        workspace = Workspace(location, caller.cwd)
        checkout = caller.elsewhere
        if checkout and checkout.root and not _is_memory(location, checkout.remote):
            workspace.elsewhere, workspace.questions = checkout, caller.questions
        return workspace

    @property
    def is_repository(self) -> bool:
        return bool(self.repository or self.elsewhere)

    @property
    def place(self) -> Path | RemoteCheckout | None:
        """Return the checkout or the linked folder, wherever it is."""
        return self.root or self.elsewhere

    @property
    def branch(self) -> str | None:
        checkout = self.repository or self.elsewhere
        return checkout.branch if checkout else None

    @cached_property
    def identity(self) -> str | None:
        checkout = self.repository or self.elsewhere
        if not checkout:
            return self.linked
        return checkout.remote or checkout.first_commit or self.linked

    @property
    def name(self) -> str | None:
        """Return the name of the main checkout's folder."""
        if self.elsewhere:
            return (self.elsewhere.main_root or "").rpartition("/")[2]
        return self.main_root.name if self.main_root else None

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
        checkout = self.repository or self.elsewhere
        if not checkout or not any(repo.startswith("root:") for repo in repos):
            return False
        return checkout.first_commit in repos
