"""The pages of operations and of settings."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import Response

from mdmem.base.errors import invalid
from mdmem.base.home import private_folder
from mdmem.base.settings import RULES
from mdmem.memory.retuning import PRESETS
from mdmem.notes.names import slug
from mdmem.web.overviews import status_of
from mdmem.web.site import Routes, Site

routes = Routes()
_COUNTED = {"created": "created", "updated": "updated", "skipped": "already there"}


@routes.get("/operations")
def operations(site: Site, request: Request) -> Response:
    mark = site.mark()
    sweep = site.kept("sweep", lambda: site.call("sweep")["notes"], mark)
    queue = site.call("open_sessions")["open_sessions"]
    return site.page(request, "operations", status=status_of(site, mark), queue=queue, sweep=sweep)


@routes.post("/operations")
def operate(site: Site, request: Request, form: FormData) -> Response:
    action = form.get("action")
    if action == "sync":
        done = site.call("sync")
        line = f"Files committed: {len(done['committed'])}, pulled: {len(done['pulled'])}."
        line += f" Commits pushed: {done['pushed']}." if done["remote"] else " There is no remote."
    elif action == "reindex":
        done = site.call("index", vectors=False, rebuild=True)
        line = f"Notes read again: {done['notes']:,}."
    elif action == "sweep":
        if str(len(site.call("sweep")["notes"])) != form.get("shown"):
            return site.done("/operations", "The list has changed. Look at it again.")
        done = site.call("sweep", apply=True)
        line = f"Notes moved to the trash: {len(done['notes']):,}."
    elif action == "capture":
        done = site.call("capture", end=True, summarise=False)
        line = f"Notes written: {len(done['paths']):,}."
    else:
        raise invalid("there is no such operation")
    return site.done("/operations", line, *done.get("warnings", ()))


@routes.post("/import")
def import_(site: Site, request: Request, form: FormData) -> Response:
    """Only a file that was sent: no path on this machine is read for a request."""
    if not isinstance(sent := form.get("file"), UploadFile) or not sent.filename:
        return site.done("/operations", "Choose a file first.")
    name = Path(sent.filename)
    with tempfile.TemporaryDirectory(dir=private_folder(site.place.state)) as folder:
        file = Path(folder, f"{slug(name.stem)}.{slug(name.suffix)}")
        with open(file, "wb") as copy:
            shutil.copyfileobj(sent.file, copy)
        done = site.call("import_from", paths=str(file), dry_run="dry_run" in form, verbatim=False)
    counts = ", ".join(f"{len(done[key]):,} {word}" for key, word in _COUNTED.items())
    problems = (f"{each['path']}: {each['reason']}" for each in done["problems"][:10])
    return site.done(
        "/operations", f"{'Dry run' if done['dry_run'] else 'Imported'}: {counts}.", *problems
    )


@routes.get("/export")
def export(site: Site, request: Request) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="mdmem-export.json"'}
    return Response(site.call("export")["text"], 200, headers, "application/json")


def as_typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


@routes.get("/settings")
def settings(site: Site, request: Request) -> Response:
    listed = [
        each | {"rules": RULES[each["key"]], "section": each["key"].partition(".")[0]}
        for each in site.call("settings")["settings"]
    ]
    earlier = site.call("retune", values=None, dry_run=True)["retune"]
    return site.page(
        request, "settings", settings=listed, presets=PRESETS, earlier=earlier, typed=as_typed
    )


@routes.post("/settings")
def retune(site: Site, request: Request, form: FormData) -> Response:
    """A field that was left as it was shown is not set, and one that was emptied is unset."""
    action, values = form.get("action"), PRESETS.get(str(form.get("preset")))
    if values is None and action != "back":
        typed = {key: str(form[key]).replace("\r\n", "\n").strip() for key in form if key in RULES}
        shown = {key: str(form.get(f"was:{key}")).replace("\r\n", "\n") for key in typed}
        values = {key: text or None for key, text in typed.items() if text != shown[key]}
    applies = action in ("apply", "back")
    changes = site.call("retune", values=values, dry_run=not applies)["retune"]
    if not applies and changes:
        return site.page(request, "preview", changes=changes, typed=as_typed)
    site.client.nudge()
    verb = "Rolled back" if action == "back" else "Applied"
    keys = ", ".join(change["key"] for change in changes)
    overridden = (
        f"{each['key']} is also set where this page cannot change it ({each['source']})."
        for each in site.call("settings")["settings"]
        if each["key"] in keys.split(", ") and each["source"] not in ("user", "default")
    )
    said = f"{verb}: {keys}." if changes else "Nothing would change."
    return site.done("/settings", said, *overridden)
