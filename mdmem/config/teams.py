"""The teams that a vault has joined on this machine, and the settings that each runs under."""

from functools import lru_cache
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.config.settings import Settings, load_vault_settings
from mdmem.config.sources import REPO_DOCS, Source
from mdmem.files.state import read_json, write_json

TEAMS_FOLDER = ".mdmem/teams"
"""In the user's own vault, a folder for each team: its address, approvals and proposals."""
_JOINED = "teams.json"


def joined_teams(personal: VaultLocation) -> list[VaultLocation]:
    """Return them in the order of their slots."""
    joined = read_json(personal.state / _JOINED).items()
    found = (_location(personal, each["root"], Source(name, each["slot"])) for name, each in joined)
    return sorted(found, key=lambda team: team.source.slot)


@lru_cache(maxsize=64)
def _location(personal: VaultLocation, root: str, source: Source) -> VaultLocation:
    return VaultLocation(personal.dirs, Path(root), source, personal)


def new_team(personal: VaultLocation, name: str, root: Path) -> VaultLocation:
    slots = [team.source.slot for team in joined_teams(personal)]
    source = Source(name, max([REPO_DOCS.slot, *slots]) + 1)
    return VaultLocation(personal.dirs, root, source, personal)


def record_team(team: VaultLocation, *, joined: bool) -> None:
    file = team.personal.state / _JOINED
    teams = read_json(file) | {team.source.name: {"root": str(team.root), "slot": team.source.slot}}
    if not joined:
        del teams[team.source.name]
    write_json(file, teams)


def folder_for(team: Source) -> str:
    return f"{TEAMS_FOLDER}/{team.name}"


def team_settings(team: VaultLocation, own: Settings) -> Settings:
    """Return the user's settings, with the few that a team decides for its own vault alone."""
    shared = load_vault_settings(team.dirs, team.root)
    return settings_for(team.source, own).but(
        agents_hide=shared.agents_hide + team.source.patterns_among(own.agents_hide),
        search_exclude=shared.search_exclude + team.source.patterns_among(own.search_exclude),
        privacy_patterns=shared.privacy_patterns + own.privacy_patterns,
        sync_local=shared.sync_local,
        sync_interval=min(shared.sync_interval, own.sync_interval),
        notes_root=shared.notes_root,
        format=shared.format,
        damage=shared.damage,
        warnings=shared.warnings,
        kept=shared.kept,
        sources=shared.sources,
    )


def settings_for(source: Source, own: Settings) -> Settings:
    """Return the settings for another source. A pattern applies there if it has its prefix."""
    usual = tuple(each for each in own.agents_inject if each in Settings.agents_inject)
    return own.but(
        agents_hide=source.patterns_among(own.agents_hide),
        agents_inject=usual + source.patterns_among(own.agents_inject),
        search_exclude=source.patterns_among(own.search_exclude),
        agents_trust_directives=False,
        sync_mode="git",
    )
