"""Checks of git, the vault, its remote, the model, the index and the daemon."""

from collections.abc import Callable, Iterator

from mdmem.api.vault import Vault, open_vault
from mdmem.capture.sessions import open_sessions
from mdmem.clients.launcher import this_launcher
from mdmem.config.dirs import AppDirs
from mdmem.config.location import VaultLocation, find_location
from mdmem.config.providers import obstacles
from mdmem.config.settings import load_settings
from mdmem.config.switches import uses_daemon
from mdmem.daemon import control
from mdmem.daemon.client import Client
from mdmem.doctor.agents import check_agents
from mdmem.doctor.check import FAILED, OK, WARNING, Check
from mdmem.doctor.versions import check_git
from mdmem.errors import MdmemError, storage_errors
from mdmem.index.embedder import embedder_for
from mdmem.index.models import NO_MODEL
from mdmem.projects.caller import Caller
from mdmem.remote.connection import Server
from mdmem.remote.outbox import Outbox
from mdmem.remote.runner import ANSWER_SECONDS, ServerRunner
from mdmem.sync.checkout import Checkout
from mdmem.sync.remote import remote_of
from mdmem.text import counted

LISTED = 10


def examine(vault: str | None, server: Server | None, caller: Caller) -> list[Check]:
    """Run every check. One that fails does not stop the rest."""
    checks: list[Check] = []

    def attempt(name: str, run: Callable[[], Iterator[Check]]) -> bool:
        try:
            with storage_errors():
                checks.extend(run())
        except MdmemError as error:
            checks.append(Check(name, FAILED, error.message, error.hint))
            return False
        return True

    attempt("git", check_git)
    if server:
        attempt("server", lambda: _server(server, caller))
    elif attempt("vault", lambda: _vault(find_location(vault, caller.cwd))):
        location = find_location(vault, caller.cwd)
        attempt("remote", lambda: _remote(location))
        attempt("model", lambda: _model(location))
        attempt("index", lambda: _index(location))
        attempt("daemon", lambda: _daemon(location))
        attempt("capture", lambda: _capture(location))
    attempt("agents", lambda: check_agents(AppDirs(), this_launcher(vault), caller.cwd))
    return checks


def _server(server: Server, caller: Caller) -> Iterator[Check]:
    if fault := Outbox(AppDirs(), server).send(ANSWER_SECONDS).fault:
        yield Check("capture", WARNING, f"some events wait: {fault.message}", fault.hint)
    status = Vault(ServerRunner(server), caller).status()
    yield Check("server", OK, f"{server.url} answers, with {counted(status.notes, 'note')}")


def _vault(location: VaultLocation) -> Iterator[Check]:
    settings = load_settings(location.dirs, location.root)
    if not location.root.is_dir():
        raise MdmemError("no_vault", f"there is no folder at {location.root}", "run `mdmem init`")
    pause = Checkout(location, settings).pause()
    if pause and pause.code != "sync_off":
        yield Check("vault", FAILED, pause.message, pause.hint)
    else:
        yield Check("vault", OK, str(location.root))
    for warning in settings.warnings:
        yield Check("settings", WARNING, warning, "correct that line")


def _remote(location: VaultLocation) -> Iterator[Check]:
    checkout = Checkout(location, load_settings(location.dirs, location.root))
    remote = None if checkout.pause() else remote_of(checkout)
    if remote:
        with checkout.sync_lock():
            remote.fetch()
    with open_vault(location.root) as vault:
        sync = vault.status().sync
    if sync.error:
        yield Check("remote", FAILED, sync.summary, sync.error["hint"])
    elif sync.remote:
        yield Check("remote", OK, f"{sync.remote} answers")
    else:
        fix = "to share them, run `mdmem init --remote URL`"
        yield Check("remote", WARNING, "there is none, so notes are on this machine only", fix)


def _model(location: VaultLocation) -> Iterator[Check]:
    model = load_settings(location.dirs, location.root).search_model
    if model == NO_MODEL:
        yield Check("model", OK, "none: search is by keyword")
        return
    embedder = embedder_for(model, location.dirs.model_cache)
    try:
        embedder.load(download=False)
        embedder.query("a check")
    except MdmemError as error:
        yield Check("model", WARNING, f"search is by keyword only: {error.message}", error.hint)
        return
    yield Check("model", OK, f"{model} runs")


def _index(location: VaultLocation) -> Iterator[Check]:
    with open_vault(location.root) as vault:
        status = vault.status()
        leaks = vault.secrets()
    waiting = f", {status.pending:,} passages to embed" if status.pending else ""
    yield Check("index", OK, counted(status.notes, "note") + waiting)
    if status.problems:
        detail = f"{counted(len(status.problems), 'file')} can be read only in part"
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


def _daemon(location: VaultLocation) -> Iterator[Check]:
    if not uses_daemon():
        yield Check("daemon", WARNING, "MDMEM_DAEMON turns it off", "unset it to sync by itself")
        return
    # This fails for a daemon that is silent, which a client would work around.
    control.greeting_of(location)
    if Client(location).wake_daemon():
        yield Check("daemon", OK, f"process {control.describe(location).get('pid')} answers")
    else:
        yield Check("daemon", FAILED, "it does not start", f"see {control.log_of(location)}")


def _capture(location: VaultLocation) -> Iterator[Check]:
    settings = load_settings(location.dirs, location.root)
    for each in obstacles(settings.llm_models):
        yield Check("summariser", WARNING, each.message, each.hint)
    if not settings.capture_enabled:
        yield Check("capture", OK, "off, as capture.enabled is false")
    for session in open_sessions(location):
        if session.problem:
            detail = f"a session in {session.folder} is in no note: {session.problem}"
            yield Check("capture", WARNING, detail, "correct that, then run `mdmem capture`")
