"""Distilling an ended session into typed notes. It is off until `llm.models` names a model."""

import time
from typing import TYPE_CHECKING

from mdmem.base.errors import MdmemError, invalid, missing_extra
from mdmem.base.home import read_json, write_json
from mdmem.base.locks import locked
from mdmem.capture.sessions import TO_SUMMARISE, Captured
from mdmem.capture.spool import spool_folder
from mdmem.index.store import Store
from mdmem.memory.adding import Draft, drafted
from mdmem.memory.context import Context
from mdmem.memory.placing import Placement
from mdmem.memory.refs import resolve
from mdmem.memory.ties import link_to
from mdmem.notes.document import Document
from mdmem.notes.marks import marks_of
from mdmem.notes.prose import bullets, contained, headline
from mdmem.sync.operation import Write

if TYPE_CHECKING:
    from mdmem.capture.llm import Finding

SUMMARISED = "session_note"
MOST_FINDINGS, MOST_ATTEMPTS = 5, 3
RETRY_SECONDS = 600
SESSION_BYTES = 60_000


def summarise(context: Context, ref: str) -> Captured:
    """The session's own note is never changed, so a model that fails costs nothing."""
    if not context.settings.llm_models:
        raise invalid("the summariser is off", "name a model in the setting llm.models")
    try:
        from mdmem.capture.llm import findings_in
    except ImportError:
        raise missing_extra("the summariser", "llm") from None
    session = context.load(resolve(context, ref))
    project, link = context.scope.projects.owner(session.path), link_to(session.path)
    if not project or not session.has_type("session"):
        raise invalid(
            f"{session.path} is not a project's session", "name one from `mdmem timeline`"
        )
    writer = context.calling_as(agent="summariser", cwd=None, project=project.folders[0])
    if writer.hides(session):
        raise invalid(f"{session.path} is hidden from agents", "so it is sent to no model")

    def titles(store: Store) -> list[str]:
        own = store.catalog.having("=session", marks_of(session).session or "")
        keys = own - store.catalog.having("type", "handoff") - writer.hidden(store)
        return [e.title for e in store.catalog.entries(keys).values() if e.path != session.path]

    text = context.redact(f"# {session.title}\n{session.body}", SESSION_BYTES)
    findings = findings_in(text, context.read(titles), context.settings, context.place.home)
    where = Placement(project.folders[0], {"session": marks_of(session).session}, [])
    with writer.operation() as operation:
        notes: dict[str, Document] = {}
        for finding in findings[:MOST_FINDINGS]:
            note, _, is_new = drafted(writer, _draft(finding, link, session), where)
            notes |= {note.path: note} if is_new else {}
        if notes:
            writes = [Write(path, None, note.raw) for path, note in notes.items()]
            operation.write("summarise", f"Summarise: {session.title}", writes)
    return Captured(list(notes), warnings=operation.warnings)


def _draft(finding: "Finding", link: str, session: Document) -> Draft:
    text = contained("\n\n".join(filter(None, (finding.text, bullets(finding.facts)))), below=1)
    # A file that the session never names is one that the model made up.
    files = [name for name in finding.files if name.strip() and name in session.text]
    keys = {"files": files, "entities": finding.entities[:12], SUMMARISED: link}
    tags = ["-".join(concept.lower().split()) for concept in finding.concepts[:6]]
    return Draft(headline(finding.title, 120) or session.title, text, finding.type, tags, keys=keys)


def summarise_waiting(context: Context) -> Captured:
    """The sessions that have ended since the last call. One that keeps failing is given up."""
    done, folder = Captured(), spool_folder(context.place) / TO_SUMMARISE
    if not context.settings.llm_models or not any(folder.glob("[!.]*")):
        return done
    with locked(folder.with_suffix(".lock")):
        for file in sorted(folder.glob("[!.]*")):
            job = read_json(file)
            attempts = job.get("attempts", 0) + 1
            if attempts > 1 and time.time() - file.stat().st_mtime < RETRY_SECONDS:
                continue
            try:
                done.paths += summarise(context, job.get("note", "")).paths
            except MdmemError as error:
                done.warnings.append(f"{job.get('note')} is not summarised: {error}")
                if error.code == "llm" and attempts < MOST_ATTEMPTS:
                    write_json(file, job | {"attempts": attempts})
                    continue
            file.unlink()
    return done
