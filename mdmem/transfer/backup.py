"""One ZIP with every file of the vault, and its history as a git bundle."""

import json
import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mdmem.access.owner import bundled_history
from mdmem.access.view import VaultView
from mdmem.config.location import VaultLocation
from mdmem.config.settings import FORMAT, load_settings
from mdmem.documents import archives
from mdmem.errors import MdmemError, invalid
from mdmem.notes.names import displayable, is_note, is_safe
from mdmem.results.sync import InitReport
from mdmem.results.transfer import Backup

MANIFEST = "mdmem-backup.json"
BUNDLE = "history.bundle"
FILES = "vault/"


def _files(root: Path) -> Iterator[tuple[Path, str]]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(root, onerror=refuse):
        links = [name for name in folders if os.path.islink(Path(folder, name))]
        folders[:] = sorted(
            n for n in folders if is_safe(Path(folder, n).relative_to(root).as_posix())
        )
        for file in (Path(folder, name) for name in sorted(names + links)):
            name = file.relative_to(root).as_posix()
            if is_safe(name):
                yield file, name


def backup(view: VaultView, name: str | None) -> Backup:
    """Write a backup. It replaces no file but an earlier one, and is never half written."""
    root = view.location.root
    default = f"mdmem-backup-{time.strftime('%Y-%m-%d-%H%M%S')}.zip"
    target = Path(view.caller.cwd or ".", os.path.expanduser(name or "")).resolve()
    if target.is_dir():
        target /= default
    if not root.is_dir():
        raise MdmemError("no_vault", f"there is no vault at {root}", "name one with --vault")
    if target.is_relative_to(root):
        raise invalid(f"{target} is inside the vault", "name a file elsewhere")
    if target.exists() and not _is_backup(target):
        raise invalid(f"{target} is there already, and is no backup", "name another file")
    warnings = []
    kept = []
    with (
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".mdmem-") as scratch,
        bundled_history(view, Path(scratch, BUNDLE)) as history,
    ):
        bundle = Path(scratch, BUNDLE)
        partial = Path(scratch, "backup")
        with zipfile.ZipFile(
            partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            archive.writestr(MANIFEST, json.dumps({"format": FORMAT}))
            if history:
                archive.write(bundle, BUNDLE, zipfile.ZIP_STORED)
            for file, path in _files(root):
                if file.is_symlink() or not file.is_file() or displayable(path) != path:
                    warnings.append(
                        f"{displayable(path)} is left out: it is a link, or its name is not UTF-8"
                    )
                else:
                    archive.write(file, FILES + path)
                    kept.append(path)
        partial.chmod(0o600)
        with open(partial, "rb+") as stream:
            os.fsync(stream.fileno())
        partial.replace(target)
    notes = sum(is_note(path) and not path.startswith(".") for path in kept)
    return Backup(str(target), notes, len(kept), history, tuple(warnings))


def _is_backup(file: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return MANIFEST in archive.namelist()
    return False


def restore(
    location: VaultLocation, file: Path, init: Callable[[Path | None], InitReport]
) -> InitReport:
    """Unpack a backup, and give `init` its history. One that is damaged leaves nothing."""
    root = location.root
    limit = load_settings(location.dirs).limits_archive
    if root.is_dir() and any(root.iterdir()):
        raise invalid(f"{root} is not empty", "restore into a new folder")
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".mdmem-") as scratch:
        try:
            with archives.damage(), archives.open_zip(file, "limits.archive", limit) as archive:
                _unpack(archive, Path(scratch))
        except MdmemError as error:
            raise MdmemError(error.code, f"{file}: {error.message}", error.hint) from None
        root.mkdir(exist_ok=True)
        for entry in Path(scratch, FILES).glob("*"):
            shutil.move(entry, root)
        bundle = Path(scratch, BUNDLE)
        return init(bundle if bundle.exists() else None)


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    if MANIFEST not in archive.namelist():
        raise invalid("it is no backup", "`mdmem backup` makes one")
    members = [each for each in archive.infolist() if not each.is_dir()]
    for member in members:
        if not is_safe(member.filename) or not is_safe(member.filename.removeprefix(FILES)):
            raise invalid(
                f"its file {member.filename} would lie outside the vault", "do not use it"
            )
    for member in members:
        unpacked = Path(archive.extract(member, folder))
        os.utime(unpacked, (time.time(), time.mktime((*member.date_time, 0, 0, -1))))
        if member.external_attr >> 16 & 0o100:
            unpacked.chmod(unpacked.stat().st_mode | 0o100)
