"""Connecting clients and disconnecting them. A dry run is the same plan, left unapplied."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mdmem.clients.launcher import Launcher
from mdmem.clients.parts import SKILL, FilePart, Made, Part, SectionPart
from mdmem.clients.wiring import CLIENTS, Wiring
from mdmem.config.dirs import AppDirs, templates_folder
from mdmem.config.location import VaultLocation
from mdmem.errors import MdmemError, storage_errors
from mdmem.files.sections import read_text, replace_text
from mdmem.files.state import read_json, write_json

RECORD = "setup.json"


class Connection(NamedTuple):
    client: str
    project: str | None = None
    hooks: bool = True
    server: str | None = None

    def wiring(self, mdmem: Launcher) -> Wiring:
        project = Path(self.project) if self.project else None
        return CLIENTS[self.client](mdmem.through(self.server), project)

    def parts(self, mdmem: Launcher) -> list[Part]:
        wiring = self.wiring(mdmem)
        parts = [*wiring.server, *(wiring.hooks if self.hooks else ())]
        if wiring.skills:
            skill = (templates_folder() / "agents" / "SKILL.md").read_text("utf-8")
            parts.append(FilePart(wiring.skills / "mdmem" / "SKILL.md", SKILL, skill))
        is_briefed = self.hooks and wiring.briefed_by_hook
        if wiring.instructions and not is_briefed and not self.server:
            parts.append(SectionPart(wiring.instructions))
        return parts


def connections(dirs: AppDirs) -> list[Connection]:
    return [Connection(*each) for each in read_json(dirs.state / RECORD).get("connections", ())]


def server_of(dirs: AppDirs, client: str, folder: str) -> str | None:
    """Return the server that a client uses in this folder. A project's own set-up comes first."""
    here = Path(folder).resolve()
    own = [
        c
        for c in connections(dirs)
        if c.client == client and here.is_relative_to(c.project or here)
    ]
    return max(own, key=lambda each: len(each.project or "")).server if own else None


@dataclass
class ConfigEdit:
    client: str
    file: str
    change: str
    """It is created, changed or removed."""
    parts: list[str]


class PrintedFile(NamedTuple):
    file: str
    text: str


@dataclass
class Plan:
    """Edits to clients' files, with the record of what setup made, by which they are undone."""

    dirs: AppDirs
    mdmem: Launcher
    problems: dict[str, str] = field(default_factory=dict)
    """Why a client is left as it is."""

    def __post_init__(self) -> None:
        record = read_json(self.dirs.state / RECORD)
        self.connections = connections(self.dirs)
        self.made: dict[str, Made] = record.get("made", {})
        self.created: list[str] = record.get("created", [])
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str] = {}
        self.touched: dict[tuple[str, Path], list[str]] = {}
        self.made_by_setup = set(self.created)

    def detected(self) -> list[str]:
        return [name for name in CLIENTS if Connection(name).wiring(self.mdmem).is_installed]

    def connect(self, wanted: Connection) -> None:
        others = [each for each in self.connections if each[:2] != wanted[:2]]
        unwanted = wanted._replace(hooks=not wanted.hooks, server=None).parts(self.mdmem)
        # What is wanted again, with other variables, is renewed where it stands.
        places = {(part.file, part.what) for part in wanted.parts(self.mdmem)}
        unwanted = [part for part in unwanted if (part.file, part.what) not in places]
        self._change(wanted.client, [*others, wanted], unwanted, wanted.parts(self.mdmem))

    def disconnect(self, client: str, project: str | None) -> None:
        others = [each for each in self.connections if each[:2] != (client, project)]
        both = (Connection(client, project, hooks) for hooks in (False, True))
        self._change(client, others, [p for each in both for p in each.parts(self.mdmem)], [])

    def _change(
        self, client: str, remaining: list[Connection], gone: list[Part], added: Sequence[Part]
    ) -> None:
        """Plan changes to all of one client's files, or none. What another client uses stays."""
        kept = [part for each in remaining for part in each.parts(self.mdmem)]
        # Instruction files may hold a section that `context --write` keeps.
        ours = [part for each in self.connections for part in each.parts(self.mdmem)]
        gone = [p for p in gone if p not in kept and (p in ours or not isinstance(p, SectionPart))]
        after = dict(self.after)
        touched: dict[tuple[str, Path], list[str]] = {}
        made = {file: dict(each) for file, each in self.made.items()}
        for part in (*gone, *added):
            try:
                with storage_errors():
                    text = after.get(part.file, self._read(part.file) or "")
                edit = part.add if part in added else part.remove
                edited = edit(text, made.setdefault(str(part.file), {}))
                if edited != text:
                    after[part.file] = edited
                    touched.setdefault((client, part.file), []).append(part.what)
            except (ValueError, MdmemError) as error:
                if part in added or "mdmem" in (self.before.get(part.file) or ""):
                    self.problems[client] = f"{part.file} cannot be edited: {error}"
                    return
        self.after = after
        self.made = made
        self.connections = remaining
        self.touched |= touched

    def _read(self, file: Path) -> str | None:
        if file not in self.before:
            self.before[file] = read_text(file)
        return self.before[file]

    def _is_removed(self, file: Path) -> bool:
        return not self.after[file] and (
            str(file) in self.made_by_setup or "mdmem" in file.parts[-2:] or file.stem == "mdmem"
        )

    @property
    def changes(self) -> list[ConfigEdit]:
        def verb(file: Path) -> str:
            if self._is_removed(file):
                return "removed"
            return "created" if self.before[file] is None else "changed"

        return [
            ConfigEdit(client, str(file), verb(file), list(dict.fromkeys(parts)))
            for (client, file), parts in self.touched.items()
        ]

    def apply(self) -> None:
        # Clients rewrite their own files while they run.
        for file in self.after:
            if read_text(file) != self.before[file]:
                raise MdmemError("changed", f"{file} changed meanwhile", "run this again")
        new = (each for file in self.after for each in (file, *file.parents) if not each.exists())
        self.created = sorted({*self.created, *map(str, new)}, reverse=True)
        self._save()
        for file, text in self.after.items():
            if self._is_removed(file):
                file.unlink()
            else:
                replace_text(file, text)
        for folder in self.created:
            with suppress(OSError):
                Path(folder).rmdir()
        self.created = [each for each in self.created if Path(each).exists()]
        self._save()

    def _save(self) -> None:
        made = {file: each for file, each in self.made.items() if each}
        record = {"connections": self.connections, "made": made, "created": self.created}
        write_json(self.dirs.state / RECORD, record)

    def carry_out(self, location: VaultLocation, confirm: Callable[[str], bool]) -> None:
        """Create the vault if there is none, apply the plan, and fill the instruction files."""
        from mdmem.api.vault import open_vault

        if not location.init_record:
            with open_vault(location.root) as vault:
                vault.init(confirm=confirm)
        self.apply()
        for file, project in self._sections():
            with open_vault(location.root, cwd=project) as vault:
                vault.write_context(file, directives=True)

    def _sections(self) -> list[tuple[str, str | None]]:
        """Return the instruction files to fill, each with its project."""
        return [
            (str(part.file), each.project)
            for each in self.connections
            for part in each.parts(self.mdmem)
            if isinstance(part, SectionPart) and part.file.exists()
        ]


def printed(connections: Iterable[Connection], mdmem: Launcher) -> list[PrintedFile]:
    """Return what each file would hold if it held nothing else."""
    files: dict[str, str] = {}
    for part in (part for each in connections for part in each.parts(mdmem)):
        files[str(part.file)] = part.add(files.get(str(part.file), ""), {})
    return [PrintedFile(file, text) for file, text in files.items()]
