"""Joining a team's vault on this machine, or starting one, and leaving it."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.config.settings import FORMAT, INIT_RECORD, TEAM, VAULT_CONFIG, Settings
from mdmem.config.sources import EVERY_TEAM, NAME, PERSONAL, REPO
from mdmem.config.teams import joined_teams, new_team, record_team, team_settings
from mdmem.errors import MdmemError, invalid
from mdmem.git.repository import identity_of
from mdmem.git.runner import without_credentials
from mdmem.sync.checkout import REMOTE, Checkout
from mdmem.sync.create import create_repository
from mdmem.sync.cycle import run_cycle
from mdmem.sync.gate.excludes import write_excludes
from mdmem.sync.gate.strangers import is_meant_for_a_vault
from mdmem.sync.init import adopting, follow, git_address
from mdmem.sync.remote import contents_at, default_branch, run_remote
from mdmem.sync.writer import Write, writing

FOLDER = "~/mdmem-teams"
SYNC_SECONDS = 20
# A link that starts with one of these means something else.
_RESERVED = (PERSONAL, REPO, EVERY_TEAM, "http", "https", "file", "mailto", "obsidian", "folder")


def is_same_remote(one: str, other: str) -> bool:
    return (identity_of(one) or one.rstrip("/")) == (identity_of(other) or other.rstrip("/"))


def join(
    personal: VaultLocation,
    own: Settings,
    remote: str,
    name: str | None,
    elsewhere: Mapping[str, str],
) -> tuple[VaultLocation, bool]:
    """Return the team, and whether this has started its vault. It is safe to repeat.

    `elsewhere` has the address of each team that the user's other machines have joined.
    """
    url = git_address(remote)
    if is_same_remote(url, personal.init_record.get("remote") or ""):
        raise invalid("that is your own vault's remote", "give the team a repository of its own")
    branch, exists = default_branch(url, own.sync_timeout, "")
    files, usual = contents_at(url, branch, own.sync_timeout, "") if exists else ([], None)
    if usual is None and (VAULT_CONFIG in files or not is_meant_for_a_vault(files)):
        what = "someone's own vault" if VAULT_CONFIG in files else "a repository of something else"
        hint = "check the address; a team starts on an empty repository"
        raise MdmemError("stranger", f"{without_credentials(url)} is {what}", hint)
    teams = joined_teams(personal)
    team = next((t for t in teams if is_same_remote(url, t.init_record.get("remote") or "")), None)
    if team and name not in (None, team.source.name):
        raise invalid(f"that team is joined as {team.source.name}", "leave it, then join it again")
    if not team:
        earlier = next((each for each, at in elsewhere.items() if is_same_remote(url, at)), None)
        name = _checked(name or earlier or _as_name(usual or url))
        team = next((t for t in teams if t.source.name == name), None)
        if team and team.init_record and not _has_moved(team, own, url, branch):
            raise invalid(f"another team is named {name} here", "give this one another --name")
        team = team or new_team(personal, name, _folder(personal, name, url))
    is_new = not team.root.exists()
    try:
        _set_up(team, own, url, branch)
    except BaseException:
        if is_new:
            _remove(team.root)
            _remove(team.state)
        raise
    record_team(team, joined=True)
    return team, usual is None


def _has_moved(team: VaultLocation, own: Settings, url: str, branch: str) -> bool:
    """Say whether a new address has this team's history. No other team may get its notes."""
    checkout = Checkout(team, team_settings(team, own))
    if not checkout.has_git or not (head := checkout.repo.head()):
        return False
    try:
        fetch = ("fetch", "--progress", "--no-tags", "--", url, branch)
        run_remote(checkout.git, url, fetch, own.sync_timeout, {})
    except MdmemError:
        return False
    return bool(checkout.repo.merge_bases(head, "FETCH_HEAD"))


def _as_name(text: str) -> str:
    last = re.split(r"[/\\:]", text.rstrip("/\\").removesuffix(".git"))[-1]
    return re.sub(r"[^a-z0-9]+", "-", last.lower())[:32].strip("-")


def _checked(name: str) -> str:
    if name in _RESERVED or not re.fullmatch(NAME, name):
        hint = "give a --name of 2 to 32 small letters, digits and dashes, such as acme"
        raise invalid(f"a team cannot be named {name!r}", hint)
    return name


def _folder(personal: VaultLocation, name: str, url: str) -> Path:
    """Return a free folder, or a clone of this team that no other vault uses."""
    top = Path(FOLDER).expanduser()

    def is_usable(folder: Path) -> bool:
        if not os.path.lexists(folder):
            return True
        there = Checkout(VaultLocation(personal.dirs, folder), Settings())
        user = there.location.init_record.get("personal", str(personal.root))
        is_free = user == str(personal.root) or not os.path.isdir(user)
        remote = there.repo.config.get(f"remote.{REMOTE}.url", "") if there.has_git else ""
        return is_free and is_same_remote(url, remote)

    numbered = (top / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(filter(is_usable, numbered))


def _set_up(team: VaultLocation, own: Settings, url: str, branch: str) -> None:
    def checkout() -> Checkout:
        return adopting(Checkout(team, team_settings(team, own)))

    (team.root / ".mdmem").mkdir(parents=True, exist_ok=True)
    create_repository(team, "git", branch)
    follow(checkout(), url, branch)
    team.save_init_record("git", url)
    write_excludes(checkout().repo, checkout().settings)
    run_cycle(checkout())
    if not (team.root / VAULT_CONFIG).exists():
        content = (
            f"# A team's vault. Join it with `mdmem team join`.\nformat = {FORMAT}\n"
            f'{TEAM} = "{team.source.name}"\n\n[sync]\ninterval = {SYNC_SECONDS}\n'
        )
        with writing(checkout()) as writer:
            writer.write("init", "Set up mdmem", [Write(VAULT_CONFIG, None, content.encode())])
        run_cycle(checkout())


def leave(checkout: Checkout, has_only_copies: Callable[[], bool]) -> bool:
    """Forget the team, and say whether its folder stays, as it has something that is only here."""
    team = checkout.location
    stays = False
    if team.root.exists():
        with checkout.sync_lock(), checkout.write_lock():
            stays = has_only_copies()
            (team.state / INIT_RECORD).unlink(missing_ok=True)
    record_team(team, joined=False)
    if not stays:
        _remove(team.root)
    for each in team.state.glob("*"):
        if each.name != "unversioned":
            _remove(each)
    return stays


def _remove(path: Path) -> None:
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for pack in path.glob(".git/objects/*/*"):  # Windows removes no read-only file.
        pack.chmod(stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)
