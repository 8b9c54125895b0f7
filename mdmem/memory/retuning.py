"""Changing several of the user's settings at once, with a preview and a way back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.home import read_json, write_json, write_state
from mdmem.base.place import Place
from mdmem.base.settings import RULES, coerce, known, read_settings_file, with_setting
from mdmem.notes.write import read_if_there

KEPT_STEPS = 20
PRESETS: dict[str, dict[str, object]] = {
    "Best ranking": {"search.mode": "hybrid", "search.rerank": True},
    "Light on battery": {"search.mode": "keyword", "search.rerank": False, "sync.interval": 600},
    "Frugal agents": {"context.budget": 800, "recall.hits": 1},
    "Record nothing": {"capture.enabled": False, "capture.transcripts": False},
}
PRESETS["Standard"] = {key: None for preset in PRESETS.values() for key in preset}


@dataclass(frozen=True)
class Retuned:
    """None is no value of the user's own."""

    key: str
    before: Any
    after: Any


def _steps(place: Place) -> list[dict[str, Any]]:
    return list(read_json(place.home.state / "earlier-settings.json").get("steps", []))


def retune(place: Place, values: Mapping[str, object] | None, *, dry_run: bool) -> list[Retuned]:
    """All of them or none. With no `values`, the last such change is rolled back."""
    file, steps = place.home.config_file, _steps(place)
    own, changes = read_settings_file(file), []
    for key, value in (values if values is not None else steps[-1] if steps else {}).items():
        if RULES[known(key)].get("guarded"):
            message = f"{key} names a program, an address or a folder"
            raise MdmemError("forbidden", message, "change it with `mdmem config set`")
        before, after = (
            v if v is None else coerce(key, v, "the form") for v in (own.get(key), value)
        )
        changes += [Retuned(key, before, after)] if before != after else []
    if not dry_run and (changes or values is None):
        data = read_if_there(file) or b""
        for change in changes:
            data = with_setting(data, change.key, change.after)
        steps = steps[:-1] if values is None else [*steps, {c.key: c.before for c in changes}]
        write_json(place.home.state / "earlier-settings.json", {"steps": steps[-KEPT_STEPS:]})
        write_state(file.resolve(), data)
    return changes
