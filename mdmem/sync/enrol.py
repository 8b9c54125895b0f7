"""`init`: creating, adopting or joining a vault on this machine."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mdmem.base.errors import MdmemError, invalid
from mdmem.base.git import Git, split_z, without_credentials
from mdmem.base.home import private_folder
from mdmem.base.place import Place
from mdmem.base.printing import counted
from mdmem.base.settings import FORMAT, SYNC_MODES, VAULT_CONFIG, load_settings, save_user_setting
from mdmem.index.scan import scan
from mdmem.notes.names import is_note
from mdmem.notes.write import Swap
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import run_cycle
from mdmem.sync.operation import Write, operation
from mdmem.sync.policy import write_excludes
from mdmem.sync.remote import NAME, default_branch, how_to_confirm

_CLOUD_FOLDER = re.compile(
    r"Dropbox( \(.*\))?|OneDrive( - .*)?|Google ?Drive|My Drive|iCloud ?Drive"
    r"|Mobile Documents|CloudStorage|Nextcloud|ownCloud"
)
_CODE = re.compile(r"\.(py|[jt]sx?|go|rs|java|kt|[ch]|cpp|cs|rb|php|swift)$")
_CLOUD_MARKERS = (".dropbox.cache", ".stfolder")


@dataclass
class InitReport:
    root: str
    mode: str
    remote: str | None = None
    notes: int = 0
    adopted: bool = False
    """The folder had notes, and this is the first `init` for it here."""
    default: bool = False
    warnings: list[str] = field(default_factory=list)


def init_vault(
    place: Place,
    *,
    remote: str | None = None,
    sync: str | None = None,
    confirm: Callable[[str], bool] = lambda question: False,
    bundle: Path | None = None,
) -> InitReport:
    """Safe to repeat. `confirm` is asked before a remote that was already there is used."""
    root, earlier = place.root, place.enrolment
    if root.exists() and not root.is_dir():
        raise invalid(f"{root} is a file", "name a folder")
    if root in (
        Path.home().resolve(),
        Path(root.anchor),
    ) or place.home.state.resolve().is_relative_to(root):
        raise invalid(
            f"{root} holds far more than notes", "name a folder inside it, such as ~/mdmem"
        )
    if all((root / name).exists() for name in ("HEAD", "objects", "refs")):
        raise invalid(f"{root} is a bare git repository", "did you mean --remote?")
    settings = load_settings(place.home, root)
    if settings.format > FORMAT:
        raise MdmemError("read_only", f"this vault has format {settings.format}", "upgrade mdmem")
    mode, why = _choose_mode(place, sync, remote)
    report = InitReport(str(root), mode, warnings=[why] if why else [])
    if settings.sources.get("sync.mode") in ("user", "environment"):
        if sync and sync != settings.sync_mode:
            hint = "remove it with `mdmem config unset sync.mode`, or from the environment"
            raise invalid(f"the setting sync.mode is {settings.sync_mode}", hint)
        report.mode = mode = mode if why and settings.sync_mode == "git" else settings.sync_mode
    if remote and mode != "git":
        hint = "keep a vault that syncs in a folder of its own, or pass --sync git"
        raise invalid(why or f"a vault in {mode} mode has no remote", hint)
    settings = settings.but(sync_mode=mode)
    report.adopted = not earlier and any(scan(root))

    existing = Checkout(place, settings)
    config = existing.repo.config if mode == "git" and existing.has_git else {}
    url = _address(remote) if remote else config.get(f"remote.{NAME}.url")
    if (
        url
        and not remote
        and url != earlier.get("remote")
        and not confirm(_question(existing, url))
    ):
        report.warnings.append(
            f"the remote {without_credentials(url)} is not used; {how_to_confirm(place)}"
        )
        url = None
    # Before anything changes, so that a mistyped address leaves nothing behind.
    branch = None
    if url and (url != earlier.get("remote") or not _upstream(existing)):
        branch = default_branch(url, settings.sync_timeout, config.get("core.sshcommand", ""))

    (root / ".mdmem").mkdir(parents=True, exist_ok=True)
    if mode != "off":
        _create_repository(place, mode, branch, bundle)
    if url and branch:
        _follow(Checkout(place, settings), url, branch)
    place.enrol(mode, url or earlier.get("remote"))
    if "vault.default" not in settings.sources:
        save_user_setting(place.home, "vault.default", str(root))
    report.default = Path(load_settings(place.home).vault_default).expanduser().resolve() == root
    report.remote = url and without_credentials(url)
    report.warnings += _first_sync(Checkout(place, settings), syncs=bool(url))
    report.notes = sum(1 for seen in scan(root) if not seen.problem)
    return report


def _address(remote: str) -> str:
    if remote.startswith("-"):
        raise invalid(f"{remote} is not a git address", "give a URL or the path of a repository")
    is_url = "://" in remote or re.match(r"[^/\\]{2,}:", remote)
    return remote if is_url else os.path.abspath(os.path.expanduser(remote))


def _choose_mode(place: Place, sync: str | None, remote: str | None) -> tuple[str, str]:
    """The mode, and the reason if it is not the one that would be expected."""
    root, earlier = place.root, place.enrolment.get("mode")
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
    tracked = [
        path for path in split_z(Git(root, root / ".git").run("ls-files", "-z")) if path[0] != "."
    ]
    return sum(bool(_CODE.search(path)) for path in tracked) >= max(sum(map(is_note, tracked)), 1)


def _tracking_repository(root: Path) -> Path | None:
    """The repository around `root`, unless it ignores that folder."""
    outer = next((f for f in (root, *root.parents) if (f / ".git").exists()), root)
    if outer == root:
        return None
    inner = f"./{root.relative_to(outer).as_posix()}/"
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    return (
        None if Git(outer, outer / ".git").run("check-ignore", inner, ok=(0, 1), env=env) else outer
    )


def _question(checkout: Checkout, url: str) -> str:
    commits = checkout.repo.count("HEAD", "--not", f"--remotes={NAME}")
    notes = [seen.size for seen in scan(checkout.root)]
    return (
        f"Syncing pushes {counted(commits, 'commit')} and the files of this folder, among them "
        f"{counted(len(notes), 'note')} ({sum(notes) / 1e6:.1f} MB). "
        f"Sync with {without_credentials(url)}?"
    )


def _upstream(checkout: Checkout) -> str | None:
    """The commit of the remote branch that the current one follows, as last fetched."""
    if not checkout.has_git:
        return None
    config, name = checkout.repo.config, checkout.repo.branch
    branch = config.get(f"branch.{name}.merge", "").removeprefix("refs/heads/")
    follows = config.get(f"branch.{name}.remote") == NAME
    return checkout.repo.resolve(f"refs/remotes/{NAME}/{branch}") if follows else None


def _create_repository(place: Place, mode: str, branch: str | None, bundle: Path | None) -> None:
    git = Git(place.root, place.git_dir(mode))
    if (git.git_dir / "HEAD").exists():
        return
    private_folder(git.git_dir.parent)
    git.run("init", "--quiet", "--template=", f"--initial-branch={branch or 'main'}")
    # A vault that changes mode brings its history along.
    other = place.git_dir("history" if mode == "git" else "git")
    if bundle or (
        (other / "HEAD").exists()
        and Git(place.root, other).text("rev-list", "-1", "--ignore-missing", "HEAD", "--")
    ):
        git.run("fetch", "--quiet", "--no-tags", str(bundle or other), "HEAD", timeout=3600)
        git.run("update-ref", "HEAD", "FETCH_HEAD")
        git.run("read-tree", "HEAD")


def _follow(checkout: Checkout, url: str, branch: str) -> None:
    git, repo = checkout.git, checkout.repo
    local = repo.branch
    if local is None:
        raise MdmemError("paused", "git's HEAD is detached", "`git switch` back to the branch")
    same_remote = repo.config.get(f"remote.{NAME}.url") == url
    if same_remote and _upstream(checkout):
        return
    if not repo.head():
        git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        local = branch
    elif branch != local and not repo.resolve(f"refs/heads/{branch}"):
        # With one name on both sides, a plain `git push` works too.
        git.run("branch", "--move", branch)
        local = branch
    git.run("config", f"remote.{NAME}.url", url)
    git.run(
        "config", "--replace-all", f"remote.{NAME}.fetch", f"+refs/heads/*:refs/remotes/{NAME}/*"
    )
    git.run("config", f"branch.{local}.remote", NAME)
    git.run("config", f"branch.{local}.merge", f"refs/heads/{branch}")


def _adopting(checkout: Checkout) -> Checkout:
    """Notes that were already there are committed as part of `init`, which `undo` leaves alone."""
    checkout.save_op = "init"
    return checkout


def _first_sync(checkout: Checkout, *, syncs: bool) -> list[str]:
    """Pull before writing the settings file, so that joining adds no commit of its own."""
    place, file = checkout.place, checkout.root / VAULT_CONFIG
    content = f"# Settings for every machine that has this vault.\nformat = {FORMAT}\n".encode()
    if not checkout.keeps_history:
        if not file.exists():
            with checkout.write_lock():
                checkout.shelf.write([Swap(VAULT_CONFIG, content, None)], {})
        return []
    write_excludes(checkout.repo, checkout.settings)
    if pause := checkout.pause():
        return [f"not committing yet: {pause}"]
    if syncs and not file.exists():
        run_cycle(_adopting(checkout))
    settings = load_settings(place.home, place.root).but(sync_mode=checkout.settings.sync_mode)
    if not file.exists():
        with operation(Checkout(place, settings)) as started:
            started.write("init", "Set up mdmem", [Write(VAULT_CONFIG, None, content)])
    if settings.format > FORMAT:
        return [f"this vault has format {settings.format}, so it is read-only; upgrade mdmem"]
    report = run_cycle(_adopting(Checkout(place, settings)), offline=not syncs)
    return [f"{each.path}: {each.reason}" for each in report.skipped[:10]]
