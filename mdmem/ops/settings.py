"""Listing and changing settings."""

from pathlib import Path
from typing import Any

from mdmem.access.view import VaultView
from mdmem.config.endpoints import endpoint_in, names_endpoint
from mdmem.config.protections import lift_protections
from mdmem.config.providers import obstacles
from mdmem.config.settings import (
    RULES,
    VAULT_CONFIG,
    Settings,
    coerce,
    known,
    load_settings,
    patterns_in,
    save_user_setting,
    with_setting,
)
from mdmem.config.sources import split_source
from mdmem.errors import MdmemError
from mdmem.files.patterns import matcher
from mdmem.results.settings import Setting, SettingChange

NOT_SHOWN = ("(not shown to agents)",)


def describe(view: VaultView) -> list[Setting]:
    settings = view.settings
    return [
        Setting(
            key=key,
            value=NOT_SHOWN if view.agent and rules.get("protects") else settings.value(key),
            source=settings.sources.get(key, "default"),
            about=rules["about"],
        )
        for key, rules in RULES.items()
    ]


def configure(
    view: VaultView, key: str, value: object, *, shared: bool | None, add: bool
) -> list[str]:
    """Set or unset a setting in one file, and return any warnings."""
    is_list = isinstance(Settings().value(key), tuple)
    if shared and not RULES[key].get("shared"):
        message = f"{key} cannot be shared, because the vault's file arrives from other machines"
        raise MdmemError("settings", message, "set it without --shared")
    if add and not is_list:
        raise MdmemError("settings", f"{key} is not a list", "set it without --add")
    checked = None if value is None else coerce(key, value, "that command")
    if is_list:
        return _set_list(view, key, checked or (), shared=shared, add=add)
    if key == "sync.mode" and checked == "git":
        _require_repository(view)
    warnings = []
    if key == "search.model" and checked and names_endpoint(checked):
        endpoint = endpoint_in(checked)
        if endpoint.is_remote:
            warnings.append(
                f"your notes, your repositories' docs and your searches now go to {endpoint.url},"
                " except notes that are private, hidden from agents or local-only"
            )
    elif isinstance(checked, str):
        folder = Path(checked).expanduser()
        is_model = key in ("search.model", "search.reranker")
        if key == "vault.default" or (is_model and folder.is_dir()):
            checked = str(folder.resolve())
    store_setting(view, key, checked, shared=bool(shared))
    return warnings


def _require_repository(view: VaultView) -> None:
    """Only `init` puts a `.git` into a folder, since it checks that it is safe there."""
    location = view.location
    if location.init_record and not location.git_dir("git").exists():
        hint = "run `mdmem config unset sync.mode`, then `mdmem init --sync git`"
        raise MdmemError("settings", f"{location.root} has no git repository of its own", hint)


def is_shared_by_default(view: VaultView, key: str) -> bool:
    return bool(RULES[key].get("shared_by_default") and view.location.init_record)


def _set_list(
    view: VaultView, key: str, typed: tuple[str, ...], *, shared: bool | None, add: bool
) -> list[str]:
    location = view.location
    in_vault = is_shared_by_default(view, key) if shared is None else shared
    # A path that the shell completed is absolute, and as a pattern would match nothing.
    given = [pattern.removeprefix(location.root.as_posix()) or "/*" for pattern in typed]
    if in_vault and any(pattern.startswith("!") for pattern in given):
        message = f"the vault's settings can only add to {key}, and take no ! pattern"
        raise MdmemError("settings", message, "set it with --local")
    held = patterns_in(location.root / VAULT_CONFIG if in_vault else location.dirs.config_file, key)
    if in_vault and not add:
        held += view.settings.kept.get(key, ())
    patterns = tuple(dict.fromkeys([*held, *given] if add else given))
    store_setting(view, key, patterns or None, shared=in_vault)
    warnings = []
    unsets_both = in_vault and shared is None and not patterns
    if unsets_both and (own := patterns_in(location.dirs.config_file, key)):
        save_user_setting(location.dirs, key, None)
        warnings.append(f"this machine's own {', '.join(own)} is unset too")
    if in_vault and not add:
        lift_kept(view, key)

    if key == "llm.models":
        warnings += map(str, obstacles(given))
    if key in ("agents.hide", "sync.local", "search.exclude"):
        warnings += _reach_of(view, key, [each for each in given if each not in held])
    dropped = ", ".join(dict.fromkeys(pattern for pattern in held if pattern not in patterns))
    if dropped and given:
        warnings.append(f"{key} no longer has {dropped}; --add keeps what is there")
    if dropped and in_vault and RULES[key].get("protects") and location.init_record.get("remote"):
        warnings.append(
            f"other machines keep {dropped} until `mdmem config lift {key}` is run there"
        )
    if given and shared is None and not in_vault and RULES[key].get("shared_by_default"):
        warnings.append(f"it holds on this machine only, as {location.root} is not set up here")
    return warnings


def _reach_of(view: VaultView, key: str, patterns: list[str]) -> list[str]:
    """Warn of a new pattern that may be mistyped, and of what has left the machine already."""
    root = view.location.root
    files = (*root.glob("[!.]*"), *root.glob("[!.]*/**/*")) if patterns else ()
    paths = [file.relative_to(root).as_posix() + ("/" if file.is_dir() else "") for file in files]
    wanted = [each for each in patterns if not each.startswith(("!", ".", "/."))]
    wanted = [each for each in wanted if not split_source(each)[0]]
    idle = [each for each in wanted if not any(map(matcher((each,)), paths))]
    warnings = [f"{each} matches nothing in the vault yet" for each in idle]
    if key == "sync.local" and len(idle) < len(wanted) and view.location.init_record.get("remote"):
        warnings.append("what was pushed before stays on the remote; `mdmem purge` removes a file")
    return warnings


def store_setting(view: VaultView, key: str, value: Any, *, shared: bool) -> None:
    """Write a value, or remove it for None. The user's own file needs no settings to be loaded."""
    if not shared:
        save_user_setting(view.location.dirs, key, value)
        return
    view.location.require_folder()
    title = f"{'Unset' if value is None else 'Set'} {key}"
    with view.transaction() as transaction:
        transaction.update_file(
            "config", title, VAULT_CONFIG, lambda data: with_setting(data or b"", key, value)
        )


def lift_kept(view: VaultView, key: str) -> None:
    if RULES[key].get("protects"):
        present = patterns_in(view.location.root / VAULT_CONFIG, key)
        lift_protections(view.location.state, key, present)


def lift(view: VaultView, key: str | None) -> list[SettingChange]:
    """End the kept protections of one setting, or of all, and return what changed."""
    location, before = view.location, view.settings
    keys = [each for each in sorted(before.kept) if key is None or each == known(key)]
    if key and not RULES[known(key)].get("protects"):
        raise MdmemError("settings", f"{key} protects nothing", "`mdmem status` names what is kept")
    for each in keys:
        lift_kept(view, each)
    after = load_settings(location.dirs, location.root)
    return [SettingChange(each, before.value(each), after.value(each)) for each in keys]
