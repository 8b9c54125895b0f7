"""Every setting, and the order in which their sources win."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from types import MappingProxyType
from typing import Any, NamedTuple

from mdmem.config.dirs import AppDirs
from mdmem.config.protections import Patterns, has_record, keep_protections, seen_protections
from mdmem.errors import MdmemError
from mdmem.files.state import read_json, write_state

FORMAT = 1
VAULT_CONFIG = ".mdmem/config.toml"
INIT_RECORD = "enrolment.json"
ROUTES = "route"
TEAM = "team"
"""The key in a vault's file that marks it as a team's, and gives its usual name."""
SEARCH_MODES = ("hybrid", "keyword", "semantic")
SYNC_MODES = ("git", "history", "off")
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "Xenova/ms-marco-MiniLM-L-6-v2"
MB = 1024 * 1024
# The system cannot wait for much longer than these 23 days, so a longer time is taken as this.
LONGEST_SECONDS = 2_000_000.0


class _Declared(NamedTuple):
    default: object
    rules: dict[str, object]


def _setting(default: object, about: str, **rules: object) -> Any:
    """Declare a setting.

    `shared` lets the vault's file set it; `least`, `most` and `choices` bound it.
    A list that `protects` is kept by each machine that has seen it, and is not shown to agents.
    A list that is a `switch` also takes true, for all, and false or off, for none.
    One that is `guarded` names a program, an address or a folder, and cannot be set over HTTP.
    """
    return _Declared(default, {"about": about, **rules})


class Settings:
    """The value of each `section.key`, as the attribute `section_key`.

    It is no dataclass, since importing those would take a fifth of a hook's time.
    """

    vault_default: str = _setting("~/mdmem", "The vault used when no other is chosen", guarded=True)
    notes_root: str = _setting("", "The subfolder that new notes go into", shared=True)
    search_mode: str = _setting("hybrid", "How to search", shared=True, choices=SEARCH_MODES)
    search_limit: int = _setting(10, "How many hits a search returns", shared=True, least=1)
    search_exclude: tuple[str, ...] = _setting(
        (), "Paths that search and recall leave out", shared=True, shared_by_default=True
    )
    search_model: str = _setting(
        DEFAULT_MODEL, "A fastembed model, a folder, a server's model, or none", guarded=True
    )
    search_prefix: str = _setting("", "What goes before a query, if not the model's usual prefix")
    search_fusion: str = _setting("scores", "What is fused", shared=True, choices=("scores", "rrf"))
    search_rerank: bool = _setting(True, "Whether close calls are reranked")
    search_reranker: str = _setting(
        DEFAULT_RERANKER, "A fastembed cross-encoder, or a local folder", guarded=True
    )
    sync_mode: str = _setting("git", "What this machine does with git", choices=SYNC_MODES)
    sync_interval: float = _setting(60.0, "Seconds between syncs", shared=True, least=1)
    sync_settle: float = _setting(2.0, "Seconds of quiet before edits are synced", least=0)
    sync_timeout: float = _setting(30.0, "Seconds that a remote may stay silent", least=1)
    sync_local: tuple[str, ...] = _setting(
        (), "Paths that are never committed", shared=True, protects=True, shared_by_default=True
    )
    agents_hide: tuple[str, ...] = _setting(
        (), "Paths that agents never see", shared=True, protects=True, shared_by_default=True
    )
    agents_inject: tuple[str, ...] = _setting(("global/",), "Paths that agents are told of unasked")
    agents_cross_project: bool = _setting(False, "Whether agents may ask for other projects")
    agents_trust_directives: bool = _setting(False, "Whether agents' directives skip approval")
    agents_folders: tuple[str, ...] = _setting(
        (), "Folders that agents may ingest from", guarded=True
    )
    sources_repo: tuple[str, ...] = _setting(
        (), "Which of a repository's docs are read, if not all; or off", shared=True, switch=True
    )
    context_budget: int = _setting(2000, "Tokens in a briefing", shared=True, least=1)
    context_rewrite: bool = _setting(False, "Whether a session's end repeats `context --write`")
    recall_hits: int = _setting(3, "Notes that a prompt may bring up", least=0, most=3)
    recall_tools: bool = _setting(True, "Whether reads, edits and failures bring up notes")
    hooks_patience: float = _setting(
        5.0, "Seconds that a hook may keep an agent waiting", least=0.1
    )
    capture_enabled: bool = _setting(True, "Whether agents' sessions are recorded")
    capture_skip_projects: tuple[str, ...] = _setting(
        (), "Projects, folders and repositories that are not recorded", shared=True, protects=True
    )
    capture_skip_tools: tuple[str, ...] = _setting(
        (), "Tools and clients that are not recorded", shared=True, protects=True
    )
    capture_transcripts: bool = _setting(False, "Whether whole transcripts are archived too")
    capture_idle: float = _setting(1800.0, "Idle seconds after which a session has ended", least=1)
    privacy_patterns: tuple[str, ...] = _setting(
        (), "Regular expressions for more text to redact", shared=True, protects=True, regex=True
    )
    llm_models: tuple[str, ...] = _setting(
        (), "The summariser's models, tried in order", guarded=True
    )
    llm_timeout: float = _setting(120.0, "Seconds that a model may take", least=1)
    daemon_idle: float = _setting(1800.0, "Idle seconds before an on-demand daemon exits", least=1)
    daemon_rescan: float = _setting(60.0, "Seconds between full checks of the disk", least=1)
    serve_hosts: tuple[str, ...] = _setting(
        (), "More host names that `serve` answers to", guarded=True
    )
    serve_origins: tuple[str, ...] = _setting(
        (), "Other origins that may call `serve`", guarded=True
    )
    limits_request: int = _setting(32 * MB, "Bytes in an HTTP request", least=1, guarded=True)
    limits_note: int = _setting(10 * MB, "Bytes in a note that is indexed", least=1)
    limits_frontmatter: int = _setting(256 * 1024, "Bytes in a note's frontmatter", least=1)
    limits_docs: int = _setting(5000, "Docs of one repository that are indexed", least=1)
    limits_sync: int = _setting(50 * MB, "Bytes in a file that is synced", least=1)
    limits_query: int = _setting(8 * 1024, "Bytes in a query", least=1)
    limits_document: int = _setting(100 * MB, "Bytes in a document, or in one chat", least=1)
    limits_seconds: float = _setting(120.0, "Seconds to fetch or convert a document", least=0.01)
    limits_archive: int = _setting(4096 * MB, "Bytes that an archive may unpack to", least=1)
    limits_hook: int = _setting(10 * MB, "Bytes of a hook's payload that are read", least=1)
    limits_field: int = _setting(8 * 1024, "Bytes kept of each field of an event", least=100)
    # Clients cut injected text at 10,000 bytes, and wrap it in some of their own.
    limits_context: int = _setting(8999, "Bytes in a briefing", least=1, most=8999)

    format: int = FORMAT
    sources: Mapping[str, str] = MappingProxyType({})
    warnings: tuple[str, ...] = ()
    kept: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    """The protections that the vault's file has dropped, and that this machine keeps."""
    damage: str = ""
    """Why the vault's file cannot be read. What it hides is then unknown."""

    def __init__(self, **values: object) -> None:
        vars(self).update(values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and vars(self) == vars(other)

    @property
    def recalls_for_tools(self) -> bool:
        return self.recall_tools and self.recall_hits > 0

    def but(self, **changes: object) -> "Settings":
        return Settings(**vars(self) | changes)

    def value(self, key: str) -> Any:
        return getattr(self, known(key).replace(".", "_"))


RULES: dict[str, Mapping[str, Any]] = {}
for _name, _declared in list(vars(Settings).items()):
    if isinstance(_declared, _Declared):
        RULES[_name.replace("_", ".", 1)] = _declared.rules
        setattr(Settings, _name, _declared.default)
_DEFAULTS = Settings()


def known(key: str) -> str:
    if key not in RULES:
        from difflib import get_close_matches

        near = get_close_matches(key, RULES, n=1)
        hint = f"did you mean {near[0]}?" if near else "`mdmem config` lists them"
        raise MdmemError("settings", f"there is no setting {key}", hint)
    return key


def variable_of(key: str) -> str:
    return "MDMEM_" + key.replace(".", "_").upper()


def overrides_in(environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the settings that an environment names."""
    return {key: environ[variable_of(key)] for key in RULES if environ.get(variable_of(key))}


def coerce(key: str, value: object, source: str) -> Any:
    """Convert `value`, from a file or typed as text, to the type that `key` has."""
    default = _DEFAULTS.value(key)
    rules = RULES[key]

    def refusal(wanted: str) -> MdmemError:
        return MdmemError("settings", f"{key} is {value!r} in {source}", f"it must be {wanted}")

    if isinstance(default, tuple):
        if rules.get("switch") and isinstance(value, bool):
            value = "on" if value else "off"
        separator = "\n" if rules.get("regex") else ","
        items = value.split(separator) if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(i, str) for i in items):
            raise refusal("a list of patterns")
        if rules.get("regex"):
            try:
                for item in items:
                    re.compile(item)
            except re.error as error:
                raise refusal(f"a regular expression ({error})") from None
        return tuple(line.strip() for item in items for line in item.splitlines() if line.strip())
    if isinstance(default, bool):
        if str(value).lower() not in ("true", "false", "1", "0"):
            raise refusal("true or false")
        return str(value).lower() in ("true", "1")
    if isinstance(default, int | float):
        size = None
        if key.startswith("limits"):
            size = re.fullmatch(r"(\d+) ?([KMG])B", str(value), re.I)
        try:
            number = type(default)(size[1] if size else str(value))
            if size:
                number *= 1024 ** ("KMG".index(size[2].upper()) + 1)
            is_finite = math.isfinite(number)
        except (ValueError, OverflowError):
            raise refusal("a whole number" if isinstance(default, int) else "a number") from None
        if not is_finite or number < rules["least"]:
            raise refusal(f"at least {rules['least']}")
        if number > rules.get("most", number):
            raise refusal(f"at most {rules['most']}")
        return min(number, LONGEST_SECONDS) if isinstance(default, float) else number
    if not isinstance(value, str):
        raise refusal("text")
    if "choices" in rules:
        if value.strip().lower() not in rules["choices"]:
            raise refusal("one of " + ", ".join(rules["choices"]))
        return value.strip().lower()
    if key == "notes.root":
        path = PureWindowsPath(value)
        parts = [part for part in path.parts if part != "."]
        if path.anchor or any(part.startswith(".") for part in parts):
            raise refusal("a visible folder inside the vault")
        return "/".join(parts)
    return value


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def _parse(data: bytes, name: str) -> dict[str, Any]:
    if not data:
        return {}
    import tomllib

    try:
        return dict(_flatten(tomllib.loads(data.decode("utf-8-sig"))))
    except (ValueError, RecursionError) as error:
        raise MdmemError("settings", f"{name} is not valid TOML: {error}", "correct it") from None


def read_settings_file(file: Path) -> dict[str, Any]:
    return _parse(_read(file), str(file))


def shared_layer(data: bytes) -> tuple[dict[str, Any], int, list[str]]:
    """Return the values that the vault's file may set, its format, and what was ignored in it."""
    table = _parse(data, VAULT_CONFIG)
    version = table.pop("format", FORMAT)
    if not str(version).isdecimal():
        raise MdmemError("settings", f"format is {version!r} in {VAULT_CONFIG}", "use a number")
    table.pop(TEAM, None)
    values: dict[str, Any] = {}
    ignored = []
    for key, value in table.items():
        if key not in RULES or not RULES[key].get("shared"):
            ignored.append(f"{VAULT_CONFIG} may not set {key}, so that line is ignored")
            continue
        values[key] = coerce(key, value, VAULT_CONFIG)
        if isinstance(values[key], tuple) and any(p.startswith("!") for p in values[key]):
            ignored.append(f"{VAULT_CONFIG} can only add to {key}, so its ! patterns are ignored")
            values[key] = tuple(p for p in values[key] if not p.startswith("!"))
    return values, int(version), ignored


def team_named_in(data: bytes) -> str | None:
    """Return the name in a team's settings. A slip elsewhere in the file does not unmark it."""
    found = re.search(rf"(?m)^[ \t]*{TEAM}[ \t]*=(.*)", data.decode("utf-8-sig", "replace"))
    return found and found[1].partition("#")[0].strip().strip("\"'")


class _VaultLayers(NamedTuple):
    layers: list[tuple[str, Mapping[str, Any]]]
    version: int = FORMAT
    warnings: tuple[str, ...] = ()
    damage: str = ""
    kept: Mapping[str, tuple[str, ...]] = MappingProxyType({})


def protections_in(values: Mapping[str, Any]) -> Patterns:
    return {key: value for key, value in values.items() if RULES[key].get("protects") and value}


def _vault_layers(state: Path, root: Path) -> _VaultLayers:
    """Read what the vault's file and this machine's record of the vault say."""
    init_record = read_json(state / INIT_RECORD)
    # The record is read before the file, so that a lift in between is not undone.
    seen = seen_protections(state)
    data = _read(root / VAULT_CONFIG)
    last_good_file = state / "last-good-config.toml"
    last_good = _read(last_good_file)
    if last_good != data and not seen and not has_record(state):
        seen = protections_in(shared_layer(last_good)[0])
    damage = ""
    try:
        shared, version, warnings = shared_layer(data)
    except MdmemError as error:
        # A typo pushed from one machine must not stop the others from pulling its correction.
        damage = str(error)
        shared, version, _ = shared_layer(last_good)
        warnings = [damage]
    kept = keep_protections(state, seen, protections_in(shared))
    if init_record and data and not damage and data != last_good:
        write_state(last_good_file, data)
    for key, patterns in sorted(kept.items()):
        warnings.append(
            f"{VAULT_CONFIG} no longer has {', '.join(patterns)} in {key}, and this machine keeps "
            f"that protection; `mdmem config set {key} PATTERN --add --shared` puts it back for "
            f"all, and `mdmem config lift {key}` ends it here"
        )
    layers: list[tuple[str, Mapping[str, Any]]] = [("vault", shared), ("kept", kept)]
    if "mode" in init_record:
        layers.append(("init", {"sync.mode": init_record["mode"]}))
    return _VaultLayers(layers, version, tuple(warnings), damage, kept)


def load_settings(
    dirs: AppDirs, root: Path | None = None, overrides: Mapping[str, str] | None = None
) -> Settings:
    """Combine the defaults, the vault's file, `init`'s choice, the user's file and variables."""
    vault = _vault_layers(dirs.folder_of(root), root) if root else _VaultLayers([])
    name = str(dirs.config_file)
    own = read_settings_file(dirs.config_file)
    own.pop(ROUTES, None)
    unknown = [f"{name} sets {key}, which is not a setting" for key in own if key not in RULES]
    given = overrides_in() if overrides is None else overrides
    layers = [
        *vault.layers,
        ("user", {k: coerce(k, v, name) for k, v in own.items() if k in RULES}),
        ("environment", {k: coerce(k, v, variable_of(k)) for k, v in given.items()}),
    ]
    return _combined(vault._replace(layers=layers, warnings=(*vault.warnings, *unknown)))


def load_vault_settings(dirs: AppDirs, root: Path) -> Settings:
    """Return the defaults with only what the vault itself says."""
    return _combined(_vault_layers(dirs.folder_of(root), root))


def _combined(vault: _VaultLayers) -> Settings:
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for source, layer in vault.layers:
        for key, value in layer.items():
            attribute = key.replace(".", "_")
            if isinstance(value, tuple) and attribute in values:
                values[attribute] += value
                sources[key] += f", {source}"
            else:
                values[attribute] = value
                sources[key] = source
    return Settings(
        **values,
        format=vault.version,
        sources=sources,
        warnings=vault.warnings,
        damage=vault.damage,
        kept=vault.kept,
    )


def patterns_in(file: Path, key: str) -> tuple[str, ...]:
    """Return the list that one file gives a setting, or else the default."""
    return tuple(coerce(key, read_settings_file(file).get(key, _DEFAULTS.value(key)), str(file)))


def with_setting(data: bytes, key: str, value: object) -> bytes:
    """Return a TOML file with `key` set, or removed for None. Its comments stay."""
    import tomlkit

    _parse(data, "the settings file")
    document = tomlkit.parse(data.decode("utf-8-sig"))
    section, _, name = known(key).partition(".")
    if value is not None:
        table = document.setdefault(section, tomlkit.table())
        table[name] = list(value) if isinstance(value, tuple) else value
    elif name in document.get(section, {}):
        del document[section][name]
    return tomlkit.dumps(document).encode()


def save_user_setting(dirs: AppDirs, key: str, value: object) -> None:
    write_state(dirs.config_file.resolve(), with_setting(_read(dirs.config_file), key, value))
