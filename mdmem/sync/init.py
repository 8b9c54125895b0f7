"""`init`: creating, adopting or joining a vault on this machine."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.config.settings import FORMAT, SYNC_MODES, VAULT_CONFIG, load_settings, save_user_setting
from mdmem.errors import MdmemError, invalid
from mdmem.git.runner import Git, split_z, without_credentials
from mdmem.git.version import require_git
from mdmem.index.language_advice import language_advice
from mdmem.index.scan import scan
from mdmem.notes.names import displayable
from mdmem.notes.write import Swap
from mdmem.results.sync import InitReport
from mdmem.sync.checkout import REMOTE, Checkout
from mdmem.sync.create import create_repository
from mdmem.sync.cycle import run_cycle
from mdmem.sync.gate.excludes import write_excludes
from mdmem.sync.gate.strangers import (
    holds_mostly_code,
    holds_only_notes,
    is_meant_for_a_vault,
    not_personal,
)
from mdmem.sync.past_protections import keep_lost_protections
from mdmem.sync.remote import contents_at, default_branch, how_to_confirm, is_marked_as_team
from mdmem.sync.writer import Write, writing
from mdmem.text import counted

_CLOUD_FOLDER = re.compile(
    r"Dropbox( \(.*\))?|OneDrive( - .*)?|Google ?Drive|My Drive|iCloud ?Drive"
    r"|Mobile Documents|CloudStorage|Nextcloud|ownCloud"
)
_CLOUD_MARKERS = (".dropbox.cache", ".stfolder")


def init_vault(
    location: VaultLocation,
    *,
    remote: str | None = None,
    sync: str | None = None,
    confirm: Callable[[str], bool] = lambda question: False,
    bundle: Path | None = None,
) -> InitReport:
    """Set the vault up, which is safe to repeat.

    `confirm` is asked before a remote is used that was already there, or that is no vault.
    """
    root, earlier = location.root, location.init_record
    if root.exists() and not root.is_dir():
        raise invalid(f"{root} is a file", "name a folder")
    if root in (
        Path.home().resolve(),
        Path(root.anchor),
    ) or location.dirs.state.resolve().is_relative_to(root):
        raise invalid(
            f"{root} holds far more than notes", "name a folder inside it, such as ~/mdmem"
        )
    if all((root / name).exists() for name in ("HEAD", "objects", "refs")):
        raise invalid(f"{root} is a bare git repository", "did you mean --remote?")
    if is_marked_as_team(root):
        raise not_personal(str(root))
    settings = load_settings(location.dirs, root)
    if settings.format > FORMAT:
        raise MdmemError("read_only", f"this vault has format {settings.format}", "upgrade mdmem")
    mode, why = _choose_mode(location, sync, remote)
    report = InitReport(str(root), mode, warnings=[why] if why else [])
    if settings.sources.get("sync.mode") in ("user", "environment"):
        if sync and sync != settings.sync_mode:
            hint = "remove it with `mdmem config unset sync.mode`, or from the environment"
            raise invalid(f"the setting sync.mode is {settings.sync_mode}", hint)
        report.mode = mode = mode if why and settings.sync_mode == "git" else settings.sync_mode
    if remote and mode != "git":
        hint = "keep a vault that syncs in a folder of its own, or pass --sync git"
        raise invalid(why or f"a vault in {mode} mode has no remote", hint)
    if mode != "off":
        require_git()
    settings = settings.but(sync_mode=mode)
    report.adopted = not earlier and any(scan(root))

    existing = Checkout(location, settings)
    config = existing.repo.config if mode == "git" and existing.has_git else {}
    url = git_address(remote) if remote else config.get(f"remote.{REMOTE}.url")
    if mode == "git" and not existing.has_git:
        url = url or earlier.get("remote")  # Its `.git` has been removed.
    if (
        url
        and not remote
        and url != earlier.get("remote")
        and not confirm(_question(existing, url))
    ):
        report.warnings.append(
            f"the remote {without_credentials(url)} is not used; {how_to_confirm(location)}"
        )
        url = None
    # Before anything changes, so that a mistyped address leaves nothing behind.
    branch = _choose_branch(existing, url, confirm) if url else None

    (root / ".mdmem").mkdir(parents=True, exist_ok=True)
    if mode != "off":
        create_repository(location, mode, branch, bundle)
        adopted = Checkout(location, settings)
        if not earlier and (head := adopted.repo.head()):
            keep_lost_protections(adopted, head)
            settings = adopted.settings
    if url and branch:
        follow(Checkout(location, settings), url, branch)
    location.save_init_record(mode, url or earlier.get("remote"))
    if "vault.default" not in settings.sources:
        save_user_setting(location.dirs, "vault.default", str(root))
    report.default = Path(load_settings(location.dirs).vault_default).expanduser().resolve() == root
    report.remote = url and without_credentials(url)
    report.warnings += _first_sync(Checkout(location, settings), syncs=bool(url))
    found = list(scan(root))
    report.notes = sum(not seen.problem for seen in found)
    report.warnings += [f"{seen.path}: {seen.problem}" for seen in found if seen.problem][:10]
    report.warnings += language_advice(root, [s.path for s in found if not s.problem], settings)
    return report


def git_address(remote: str) -> str:
    if remote.startswith("-"):
        raise invalid(f"{remote} is not a git address", "give a URL or the path of a repository")
    is_url = "://" in remote or re.match(r"[^/\\]{2,}:", remote)
    return remote if is_url else os.path.abspath(os.path.expanduser(remote))


def _choose_mode(location: VaultLocation, sync: str | None, remote: str | None) -> tuple[str, str]:
    """Return the mode, and the reason if it is not the one that would be expected."""
    root, earlier = location.root, location.init_record.get("mode")
    if sync and sync not in SYNC_MODES:
        raise invalid(f"there is no sync mode {sync!r}", "use " + ", ".join(SYNC_MODES))
    if sync in ("history", "off") or (earlier and not sync and not remote):
        return sync or str(earlier), ""
    if outer := _tracking_repository(root):
        why = f"{root} is part of the git repository {outer}"
        if sync or remote:
            raise invalid(why, "add the folder to that repository's .gitignore, or move it out")
        return "history", f"{why}: mdmem keeps a private history, and your commits carry the notes"
    if not (sync or remote or earlier) and _is_code_repository(root):
        why = (
            f"{root} is a repository of code, so mdmem keeps a private history and commits nothing"
        )
        return "history", f"{why} to it; `mdmem init --sync git` overrides that"
    for folder in () if sync or earlier == "git" else (root, *root.parents):
        if _CLOUD_FOLDER.fullmatch(folder.name) or any(
            (folder / m).exists() for m in _CLOUD_MARKERS
        ):
            return "history", (
                f"{folder} is synced by another program, which would corrupt a .git folder: "
                "mdmem keeps a private history, with no remote"
            )
    return "git", ""


def _is_code_repository(root: Path) -> bool:
    if not (root / ".git").exists():
        return False
    return holds_mostly_code(split_z(Git(root, root / ".git").run("ls-files", "-z")))


def _tracking_repository(root: Path) -> Path | None:
    """Return the repository around `root`, unless it ignores that folder."""
    outer = next((f for f in (root, *root.parents) if (f / ".git").exists()), root)
    if outer == root:
        return None
    inner = f"./{root.relative_to(outer).as_posix()}/"
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    return (
        None if Git(outer, outer / ".git").run("check-ignore", inner, ok=(0, 1), env=env) else outer
    )


def _question(checkout: Checkout, url: str) -> str:
    commits = checkout.repo.count("HEAD", "--not", f"--remotes={REMOTE}")
    notes = [seen.size for seen in scan(checkout.root)]
    return (
        f"Syncing pushes {counted(commits, 'commit')} and the files of this folder, among them "
        f"{counted(len(notes), 'note')} ({sum(notes) / 1e6:.1f} MB). "
        f"Sync with {without_credentials(url)}?"
    )


def _fetched(checkout: Checkout) -> str | None:
    """Return the head of the remote branch that the current one follows, as last fetched."""
    has_remote = checkout.has_git and f"remote.{REMOTE}.url" in checkout.repo.config
    return checkout.published() if has_remote else None


def _is_related(checkout: Checkout, url: str) -> bool:
    """Say whether the vault shares history with `url`, as far as it has fetched from there."""
    fetched = _fetched(checkout)
    if not fetched or checkout.repo.config[f"remote.{REMOTE}.url"] != url:
        return False
    head = checkout.repo.head()
    return bool(head and checkout.repo.merge_bases(head, fetched))


def _choose_branch(checkout: Checkout, url: str, confirm: Callable[[str], bool]) -> str | None:
    """Return the remote's branch to follow, or None to stay on the present one."""
    is_related = _is_related(checkout, url)
    if is_related and not checkout.remote_state().get("new_default"):
        return None
    ssh = checkout.repo.config.get("core.sshcommand", "") if checkout.has_git else ""
    timeout = checkout.settings.sync_timeout
    branch, exists = default_branch(url, timeout, ssh)
    files, team = contents_at(url, branch, timeout, ssh) if exists else ([], None)
    if team is not None:
        raise not_personal(without_credentials(url))
    if is_meant_for_a_vault(files) or (holds_only_notes(files) and not any(scan(checkout.root))):
        return branch
    found = (
        f"{without_credentials(url)} is no vault: its branch {branch} holds "
        f"{counted(len(files), 'file')}, such as {', '.join(map(displayable, files[-3:]))}"
    )
    if not confirm(f"{found}. Put your notes into it all the same?"):
        hint = "check the address, or pass --yes to put your notes there all the same"
        raise MdmemError("unconfirmed", found, hint)
    return branch


def follow(checkout: Checkout, url: str, branch: str) -> None:
    git, repo = checkout.git, checkout.repo
    local = repo.branch
    if local is None:
        raise MdmemError("paused", "git's HEAD is detached", "`git switch` back to the branch")
    if repo.config.get(f"remote.{REMOTE}.url", url) != url:
        # What the old remote had must not be taken for history that the new one has dropped.
        for name in git.text(
            "for-each-ref", "--format=%(refname)", f"refs/remotes/{REMOTE}"
        ).split():
            git.run("update-ref", "--no-deref", "-d", name)
    if not repo.head():
        git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        local = branch
    elif branch != local and not repo.resolve(f"refs/heads/{branch}"):
        # With one name on both sides, a plain `git push` works too.
        git.run("branch", "--move", branch)
        local = branch
    git.run("config", f"remote.{REMOTE}.url", url)
    git.run(
        "config",
        "--replace-all",
        f"remote.{REMOTE}.fetch",
        f"+refs/heads/*:refs/remotes/{REMOTE}/*",
    )
    git.run("config", f"branch.{local}.remote", REMOTE)
    git.run("config", f"branch.{local}.merge", f"refs/heads/{branch}")
    Checkout(checkout.location, checkout.settings).update_remote_state(may_join=True)


def adopting(checkout: Checkout) -> Checkout:
    """Notes that were already there are committed as part of `init`, which `undo` leaves alone."""
    checkout.save_op = "init"
    return checkout


def _first_sync(checkout: Checkout, *, syncs: bool) -> list[str]:
    """Pull before writing the settings file, so that joining adds no commit of its own."""
    location, file = checkout.location, checkout.root / VAULT_CONFIG
    content = f"# Settings for every machine that has this vault.\nformat = {FORMAT}\n".encode()
    if not checkout.keeps_history:
        if not file.exists():
            with checkout.write_lock():
                checkout.staging.write([Swap(VAULT_CONFIG, content, None)], {})
        return []
    write_excludes(checkout.repo, checkout.settings)
    if pause := checkout.pause():
        return [f"not committing yet: {pause}"]
    if syncs and not file.exists():
        run_cycle(adopting(checkout))
    settings = load_settings(location.dirs, location.root).but(
        sync_mode=checkout.settings.sync_mode
    )
    if not file.exists():
        with writing(Checkout(location, settings)) as writer:
            writer.write("init", "Set up mdmem", [Write(VAULT_CONFIG, None, content)])
    if settings.format > FORMAT:
        return [f"this vault has format {settings.format}, so it is read-only; upgrade mdmem"]
    report = run_cycle(adopting(Checkout(location, settings)), offline=not syncs)
    return [f"{each.path}: {each.reason}; {each.hint}" for each in report.skipped[:10]]
