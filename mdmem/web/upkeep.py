"""The page of all that waits for the user."""

import json
import tempfile
from collections import defaultdict
from contextlib import suppress
from datetime import date
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response

from mdmem.errors import MdmemError, invalid
from mdmem.files.state import private_folder
from mdmem.projects.caller import EVERY_PROJECT, Caller
from mdmem.results.projects import StaleNote
from mdmem.results.sync import Skipped
from mdmem.text import counted
from mdmem.web.batch import exact_ref
from mdmem.web.routing import Routes
from mdmem.web.site import Site

routes = Routes()


def _groups(files: list[Skipped]) -> list[tuple[list[Skipped], str]]:
    """Group the files that are decided on together, each group with its paths for the form."""
    by_hint = defaultdict(list)
    for each in files:
        by_hint[each.hint].append(each)
    return [(group, json.dumps([each.path for each in group])) for group in by_hint.values()]


def _stale_notes(site: Site) -> list[StaleNote]:
    """List the notes that are stale in any project's checkout on this machine."""
    found: dict[str, StaleNote] = {}
    for project in site.vault.projects():
        if project.checkout:
            with suppress(MdmemError):
                for note in site.client.vault(Caller(cwd=project.checkout)).stale():
                    found[note.path] = note
    return list(found.values())


@routes.get("/holds")
def holds(site: Site, request: Request) -> Response:
    return RedirectResponse("/upkeep", 303)


@routes.get("/upkeep")
def upkeep(site: Site, request: Request) -> Response:
    mark = site.mark()
    found = site.vault.holds()
    review = site.vault.review()
    sweep = site.cached("sweep", site.vault.sweep, mark).notes
    return site.page(
        request,
        "upkeep",
        held=_groups(found.held),
        arrived=_groups(found.arrived),
        key_files=_groups(found.key_files),
        new_default=found.new_default,
        mark=found.mark,
        conflicts=site.cached("conflicts", site.vault.conflicts, mark),
        proposals=review.proposals,
        contradictions=review.contradictions,
        stale=_stale_notes(site),
        sweep=sweep,
        swept=json.dumps([each.path for each in sweep]),
        problems=site.vault.problems(),
    )


@routes.post("/sweep")
def sweep(site: Site, request: Request, form: FormData) -> Response:
    result = site.vault.sweep(apply=True, only=_shown_paths(form))
    line = f"Moved to the trash: {counted(len(result.notes), 'note')}."
    return site.redirect("/upkeep", line, warnings=result.warnings)


@routes.post("/confirm")
def confirm(site: Site, request: Request, form: FormData) -> Response:
    """A note is stale only in its own project's checkout, so it is confirmed from there."""
    path = str(form.get("path", ""))
    projects = (each for each in site.vault.projects() if path.startswith(tuple(each.folders)))
    checkout = next((each.checkout for each in projects), None)
    result = site.client.vault(Caller(cwd=checkout, project=EVERY_PROJECT)).confirm(exact_ref(path))
    lines = [f"Still true: {each}" for each in result.paths]
    return site.redirect("/upkeep", *lines, warnings=result.warnings)


@routes.post("/supersede")
def supersede(site: Site, request: Request, form: FormData) -> Response:
    newer, older = (str(form.get(key, "")) for key in ("path", "older"))
    saved = site.reader.edit(exact_ref(newer), supersedes=exact_ref(older))
    return site.redirect("/upkeep", f"{newer} now supersedes {older}.", warnings=saved.warnings)


@routes.post("/backup")
def backup(site: Site, request: Request, form: FormData) -> Response:
    folder = tempfile.TemporaryDirectory(dir=private_folder(site.location.state))
    name = f"mdmem-backup-{date.today()}.zip"
    site.vault.backup(file := Path(folder.name, name))
    return FileResponse(file, filename=name, background=BackgroundTask(folder.cleanup))


def _shown_paths(form: FormData) -> list[str]:
    try:
        paths = json.loads(str(form.get("paths")))
    except ValueError:
        paths = None
    if not isinstance(paths, list) or not paths:
        raise invalid("no file was named", "reload the page")
    return list(map(str, paths))


@routes.post("/holds")
def decide(site: Site, request: Request, form: FormData) -> Response:
    """Act on exactly the files that the page showed."""
    action, mark = form.get("action"), str(form.get("mark", "")) or None
    if action == "allow":
        verb, result = "Allowed", site.vault.allow(_shown_paths(form), if_mark=mark)
    elif action == "revert":
        verb, result = "Reverted", site.vault.revert(_shown_paths(form), if_mark=mark)
    elif action == "dismiss":
        return site.redirect(
            "/upkeep", "Dismissed.", warnings=site.vault.dismiss(if_mark=mark).warnings
        )
    else:
        raise invalid("there is no such action")
    line = f"{verb} {counted(len(result.paths), 'file')}."
    return site.redirect("/upkeep", line, warnings=result.warnings)
