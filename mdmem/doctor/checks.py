"""Checks of git, the vault, its remote, the model, the index and the daemon."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.git import Git
from mdmem.base.home import Home
from mdmem.base.place import Place, find_place
from mdmem.base.printing import counted
from mdmem.base.providers import obstacles
from mdmem.base.settings import load_settings
from mdmem.capture.sessions import queue
from mdmem.daemon import control
from mdmem.daemon.client import Client
from mdmem.doctor.agents import check_agents
from mdmem.doctor.check import FAILED, OK, WARNING, Check
from mdmem.index.embedder import embedder_for
from mdmem.index.models import NO_MODEL
from mdmem.sync.checkout import Checkout
from mdmem.sync.remote import remote_of
from mdmem.vault import Vault

LISTED = 10


def examine(vault: str | None, caller: Caller) -> list[Check]:
    """One that fails does not stop the rest."""
    checks: list[Check] = []

    def attempt(name: str, run: Callable[[], Iterator[Check]]) -> bool:
        try:
            with storage_errors():
                checks.extend(run())
        except MdmemError as error:
            checks.append(Check(name, FAILED, error.message, error.hint))
            return False
        return True

    attempt("git", _git)
    if attempt("vault", lambda: _vault(find_place(vault, caller.cwd))):
        place = find_place(vault, caller.cwd)
        for check in (_remote, _model, _index, _daemon, _capture):
            attempt(check.__name__.lstrip("_"), partial(check, place))
    attempt("agents", lambda: check_agents(Home(), vault, caller.cwd))
    return checks


def _git() -> Iterator[Check]:
    version = re.search(r"\d+\.\d+\S*", Git(Path.home(), Path.home() / "none").text("version"))
    yield Check("git", OK, f"version {version[0] if version else 'unknown'}")


def _vault(place: Place) -> Iterator[Check]:
    settings = load_settings(place.home, place.root)
    if not place.root.is_dir():
        raise MdmemError("no_vault", f"there is no folder at {place.root}", "run `mdmem init`")
    pause = Checkout(place, settings).pause()
    if pause and pause.code != "sync_off":
        yield Check("vault", FAILED, pause.message, pause.hint)
    else:
        yield Check("vault", OK, str(place.root))
    yield from (Check("settings", WARNING, each, "correct that line") for each in settings.warnings)


def _remote(place: Place) -> Iterator[Check]:
    checkout = Checkout(place, load_settings(place.home, place.root))
    if not checkout.pause() and (remote := remote_of(checkout)):
        with checkout.sync_lock():
            remote.fetch()
    with Vault(place) as vault:
        sync = vault.status().sync
    if sync.error:
        yield Check("remote", FAILED, sync.summary, sync.error["hint"])
    elif sync.remote:
        yield Check("remote", OK, f"{sync.remote} answers")
    else:
        fix = "to share them, run `mdmem init --remote URL`"
        yield Check("remote", WARNING, "there is none, so notes are on this machine only", fix)


def _model(place: Place) -> Iterator[Check]:
    model = load_settings(place.home, place.root).search_model
    if model != NO_MODEL:
        embedder = embedder_for(model, place.home.model_cache)
        try:
            embedder.load(download=False)
        except MdmemError as error:
            yield Check("model", WARNING, f"search is by keyword only: {error.message}", error.hint)
            return
        embedder.query("a check", "")
    yield Check("model", OK, "none: search is by keyword" if model == NO_MODEL else f"{model} runs")


def _index(place: Place) -> Iterator[Check]:
    with Vault(place) as vault:
        status, leaks = vault.status(), vault.secrets()
    waiting = f", {status.pending:,} passages to embed" if status.pending else ""
    yield Check("index", OK, counted(status.notes, "note") + waiting)
    if status.problems:
        detail = f"{counted(len(status.problems), 'note')} can be read only in part"
        yield Check("index", WARNING, detail, "`mdmem index` lists them")
    if status.conflicts:
        yield Check(
            "conflicts", WARNING, f"{status.conflicts:,} kept twice", "see `mdmem conflicts`"
        )
    if leaks:
        places = ", ".join(f"{each.path}:{each.line} ({each.kind})" for each in leaks[:LISTED])
        more = f" and {len(leaks) - LISTED:,} more" if len(leaks) > LISTED else ""
        fix = "if one is real, replace it where it was issued, since git keeps old versions"
        yield Check("secrets", WARNING, f"these look like secrets: {places}{more}", fix)


def _daemon(place: Place) -> Iterator[Check]:
    if not control.is_enabled():
        yield Check("daemon", WARNING, "MDMEM_DAEMON turns it off", "unset it to sync by itself")
        return
    control.greeting_of(place)  # It fails for one that is silent, which a client would work around.
    if Client(place).nudge():
        yield Check("daemon", OK, f"process {control.describe(place).get('pid')} answers")
    else:
        yield Check("daemon", FAILED, "it does not start", f"see {control.log_of(place)}")


def _capture(place: Place) -> Iterator[Check]:
    settings = load_settings(place.home, place.root)
    for each in obstacles(settings.llm_models):
        yield Check("summariser", WARNING, each.message, each.hint)
    if not settings.capture_enabled:
        yield Check("capture", OK, "off, as capture.enabled is false")
    for session in (session for session in queue(place) if session.problem):
        detail = f"a session in {session.folder} is in no note: {session.problem}"
        yield Check("capture", WARNING, detail, "correct that, then run `mdmem capture`")
