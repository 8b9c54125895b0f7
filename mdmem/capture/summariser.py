"""Distilling an ended session into typed notes. It is off until `llm.models` names a model."""

import time
from typing import TYPE_CHECKING

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.capture.session_notes import would_publish
from mdmem.capture.sessions import TO_SUMMARISE, open_sessions, write_sessions
from mdmem.capture.spool import spool_folder
from mdmem.config.providers import lacks_extra, names_agent, read_entry
from mdmem.errors import MdmemError, invalid, missing_extra
from mdmem.files.locks import locked
from mdmem.files.state import read_json, write_json
from mdmem.notes.document import Document
from mdmem.notes.metadata import SESSION_NOTE, metadata_of
from mdmem.notes.prose import bullets, contained, headline
from mdmem.ops.add import Draft, prepare_draft
from mdmem.ops.placement import Placement
from mdmem.ops.relations import link_to
from mdmem.privacy.redaction import Redactor
from mdmem.projects.caller import Caller
from mdmem.results.sessions import CaptureResult

if TYPE_CHECKING:
    from mdmem.capture.findings import Finding

MOST_FINDINGS = 5
MOST_ATTEMPTS = 3
RETRY_SECONDS = 600
SESSION_BYTES = 60_000


def summarise(view: VaultView, ref: str) -> CaptureResult:
    """Write the findings. The session's note is not changed, so a failing model costs nothing."""
    if not view.settings.llm_models:
        raise invalid("the summariser is off", "name a model in the setting llm.models")
    if all(map(lacks_extra, view.settings.llm_models)):
        raise missing_extra("the summariser", "llm")
    session = view.resolve(ref)
    project = view.scope.projects.owner(session.path)
    link = link_to(session.path)
    if not project or not project.folders or not session.has_type("session"):
        raise invalid(
            f"{session.path} is not a project's session", "name one from `mdmem timeline`"
        )
    writer = view.as_caller(Caller("summariser", project=project.folders[0]))
    if not writer.policy.can_see(session):
        raise invalid(f"{session.path} is hidden from agents", "so it is sent to no model")
    if would_publish(view, session, project.folders[0] + "note.md"):
        raise invalid(f"{session.path} is local-only", "notes made from it would be pushed")
    session_id = metadata_of(session).session

    def titles(notes: Snapshot) -> list[str]:
        keys = notes.having("=session", session_id or "") - notes.of_type("handoff")
        return [e.title for e in notes.entries_of(keys).values() if e.path != session.path]

    text = view.redact(f"# {session.title}\n{session.body}", SESSION_BYTES)
    findings = _findings_in(view, text, writer.read(titles))
    where = Placement(project.folders[0], {"session": session_id})
    with writer.transaction() as transaction:
        drafts = (_draft(finding, link, session) for finding in findings[:MOST_FINDINGS])
        prepared = (prepare_draft(writer, draft, where)[0] for draft in drafts)
        new = {change.path: change for change in prepared if not change.before}
        if new:
            transaction.commit("summarise", list(new.values()), f"Summarise: {session.title}")
    return CaptureResult(list(new), [], transaction.warnings)


def _findings_in(view: VaultView, session: str, saved: list[str]) -> list["Finding"]:
    """Return a session's findings from the first model that gives a well-formed answer."""
    record = f"Already saved: {'; '.join(saved) or 'nothing'}\n\n{session}"
    faults = []
    for entry in view.settings.llm_models:
        try:
            return _ask(view, entry, record)
        except Exception as error:  # Each provider's library has errors of its own.
            faults.append(f"{entry}: {' '.join(str(error).split())[:200] or type(error).__name__}")
    message = Redactor(view.settings.privacy_patterns)(f"no model answered ({'; '.join(faults)})")
    keyless = all(map(names_agent, view.settings.llm_models))
    raise MdmemError("llm", message, "check llm.models" + ("" if keyless else " and the keys"))


def _ask(view: VaultView, entry: str, record: str) -> list["Finding"]:
    if names_agent(entry):
        from mdmem.capture.agent_models import ask_agent

        return ask_agent(entry, record, view.location.dirs, view.settings.llm_timeout)
    if lacks_extra(entry):
        raise missing_extra("it", "llm")
    from mdmem.capture import ollama

    provider, model, url = read_entry(entry)
    if provider == "ollama" or (provider == "local" and url and ollama.is_ollama(url)):
        return ollama.ask_ollama(model, url or ollama.USUAL_URL, record, view.settings.llm_timeout)
    from mdmem.capture.llm import ask_provider

    return ask_provider(entry, record, view.location.dirs, view.settings.llm_timeout)


def _draft(finding: "Finding", link: str, session: Document) -> Draft:
    text = contained("\n\n".join(filter(None, (finding.text, bullets(finding.facts)))), below=1)
    # A file that the session never names is one that the model made up.
    files = [name for name in finding.files if name.strip() and name in session.text]
    keys = {"files": files, "entities": finding.entities[:12], SESSION_NOTE: link}
    tags = ["-".join(concept.lower().split()) for concept in finding.concepts[:6]]
    return Draft(headline(finding.title, 120) or session.title, text, finding.type, tags, keys=keys)


def summarise_waiting(view: VaultView) -> CaptureResult:
    """Summarise the sessions that have ended. One that keeps failing is given up."""
    done = CaptureResult([], [], [])
    folder = spool_folder(view.location) / TO_SUMMARISE
    if not view.settings.llm_models or not any(folder.glob("[!.]*")):
        return done
    with locked(folder.with_suffix(".lock")):
        for file in sorted(folder.glob("[!.]*")):
            job = read_json(file)
            attempts = job.get("attempts", 0) + 1
            if attempts > 1 and time.time() - file.stat().st_mtime < RETRY_SECONDS:
                continue
            try:
                done.paths.extend(summarise(view, job.get("note", "")).paths)
            except MdmemError as error:
                done.warnings.append(f"{job.get('note')} is not summarised: {error}")
                if error.code == "llm" and attempts < MOST_ATTEMPTS:
                    write_json(file, job | {"attempts": attempts})
                    continue
            file.unlink()
    return done


def capture(view: VaultView, *, end: bool, summarise: bool) -> CaptureResult:
    paths, _, warnings = write_sessions(view, end_all=end)
    if summarise:
        more = summarise_waiting(view)
        paths = paths + more.paths
        warnings = warnings + more.warnings
    return CaptureResult(paths, open_sessions(view.location), warnings)
