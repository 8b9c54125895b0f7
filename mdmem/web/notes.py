"""Pages of notes: finding, reading, moving, and their past."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.datastructures import FormData, QueryParams
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from mdmem.config.choices import FINGERPRINT_KEYS
from mdmem.config.sources import REPO, source_of
from mdmem.config.teams import joined_teams
from mdmem.errors import MdmemError
from mdmem.index.scan import is_ignored
from mdmem.notes.names import inside, is_document, is_note
from mdmem.results.changes import FilesMoved, MoveResult
from mdmem.results.history import Revision
from mdmem.results.listing import Entry
from mdmem.results.search import Hit
from mdmem.web import batch
from mdmem.web.diff import DiffRow, side_by_side
from mdmem.web.markup import AUDIO, IMAGES, VIDEO, address
from mdmem.web.routing import Routes, limit_in
from mdmem.web.site import Site

if TYPE_CHECKING:
    from mdmem.search.filters import Filters

routes = Routes()
FILE_HEADERS = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}
LISTED = 30
VERSIONS, IN_A_FOLDER = 100, 100
_SHOWN_APART = ("id", "title", "type", "tags", "created", "updated", "pinned", *FINGERPRINT_KEYS)


def _filters_in(query: QueryParams) -> Filters:
    return {
        "type": query.get("type") or None,
        "tags": query.get("tags") or None,
        "project": query.get("project") or None,
        "since": query.get("since") or None,
        "under": query.get("under") or None,
        "source": query.get("source") or None,
        "inactive": bool(query.get("inactive")),
    }


@routes.get("/search")
def search(site: Site, request: Request) -> Response:
    query = request.query_params
    text = query.get("q", "").strip()
    limit = limit_in(request, LISTED)
    filters = _filters_in(query)
    found: Sequence[Hit | Entry] = []
    warnings = []
    weak = False
    try:
        if text:
            hits = site.reader.search(text, limit=limit, mode=query.get("mode") or None, **filters)
            found = hits
            warnings = hits.warnings
            weak = hits.weak
        else:
            found = site.reader.notes(order="updated", limit=limit, **filters)
    except MdmemError as error:
        warnings = [str(error)]  # A filter may be half typed.
    return site.page(
        request,
        "search",
        found=found,
        warnings=warnings,
        weak=weak,
        text=text,
        limit=limit,
        projects=site.vault.projects(),
        sources=[team.source.name for team in joined_teams(site.location)]
        + ([REPO] if site.repository else []),
    )


@routes.get("/browse/{path:path}")
def browse(site: Site, request: Request) -> Response:
    path, limit = request.path_params["path"], limit_in(request, IN_A_FOLDER)
    folder = site.reader.folder(path, limit=limit)
    return site.page(request, "browse", path=path, folder=folder, limit=limit)


@routes.get("/tags")
def tags(site: Site, request: Request) -> Response:
    return site.page(request, "tags", tags=site.cached("tags", site.reader.tags))


@routes.get("/tasks")
def tasks(site: Site, request: Request) -> Response:
    found = site.cached("tasks", site.reader.tasks)
    return site.page(request, "tasks", tasks=found, limit=limit_in(request, IN_A_FOLDER))


@routes.get("/note/{path:path}")
def note(site: Site, request: Request) -> Response:
    note = site.reader.read(batch.exact_ref(request.path_params["path"]), counted=False)
    reader = site.reader_for(note.source)
    given = request.query_params.get("line", "")
    line = int(given) - note.line if given.isdecimal() and len(given) < 10 else None
    html = reader.body(note.path, note.body, title=note.title, line=line)
    if is_document(note.path):
        return site.page(request, "attachment", note=note, html=html)
    links = site.reader.links(batch.exact_ref(note.path), related=False)
    shown = {key: value for key, value in note.meta.items() if key not in _SHOWN_APART}
    facts = reader.properties(note.path, shown)
    limit = limit_in(request, IN_A_FOLDER)
    return site.page(request, "note", note=note, links=links, facts=facts, html=html, limit=limit)


def _folder_and_path(site: Site, path: str) -> tuple[Path, str]:
    """Split a path at its source. Of a repository, only images are served."""
    roots = {team.source.name: team.root for team in joined_teams(site.location)}
    if site.repository and path.lower().endswith(IMAGES):
        roots[REPO] = site.repository.root
    name, rest = source_of(path, roots, site.location.root)
    return roots[name] if name else site.location.root, rest


@routes.get("/file/{path:path}")
def file(site: Site, request: Request) -> Response:
    root, given = _folder_and_path(site, request.path_params["path"])
    path = inside(root, given)
    file = root / path
    if not file.is_file() or file.name.startswith(".") or is_ignored(root, path):
        raise MdmemError("not_found", "there is no such file in the vault")
    headers = FILE_HEADERS
    if file.suffix.lower() in (*IMAGES, *AUDIO, *VIDEO):
        return FileResponse(file, headers=headers)
    return FileResponse(file, 200, headers, "application/octet-stream", filename=file.name)


@routes.post("/move")
def move(site: Site, request: Request, form: FormData) -> Response:
    path, target = str(form.get("path", "")), str(form.get("to", ""))
    moved: MoveResult | FilesMoved
    if is_note(path):
        moved = site.vault.move(batch.exact_ref(path), target)
    else:
        moved = site.vault.move_files(path, target)
    lines = [f"Moved to {moved.path}.", *(f"Repaired links in {each}" for each in moved.repaired)]
    is_folder = isinstance(moved, FilesMoved) and moved.path not in moved.paths
    page = (
        address("note", moved.path) if is_note(path) else address("browse", moved.path * is_folder)
    )
    return site.redirect(page, *lines, warnings=moved.warnings)


@routes.post("/notes")
def change(site: Site, request: Request, form: FormData) -> Response:
    paths = [str(path) for path in form.getlist("path")]
    action = str(form.get("action", ""))
    back = str(form.get("back", ""))
    if not paths:
        return site.redirect(back, errors=["Tick some notes first."])
    if action == "tag" and not str(form.get("tag", "")).strip():
        return site.redirect(back, errors=["Type a tag first."])
    said = batch.apply(site.vault, action, paths, form)
    if action == "remove" and back.startswith("/note/"):
        back = "/trash"
    return site.redirect(back, *said.lines, warnings=said.warnings, errors=said.errors)


def _text_after(site: Site, path: str, revision: Revision) -> str:
    if revision.changes[0].change == "removed":
        return ""
    return site.vault.text(batch.exact_ref(path), at=revision.rev).text


def _change_in(site: Site, path: str, history: list[Revision], shown: Revision) -> list[DiffRow]:
    older = history[history.index(shown) + 1 :]
    before = _text_after(site, path, older[0]) if older else ""
    return side_by_side(before, _text_after(site, path, shown))


@routes.get("/history/{path:path}")
def versions(site: Site, request: Request) -> Response:
    path = request.path_params["path"]
    history = site.cached(f"history {path}", lambda: site.vault.history(batch.exact_ref(path)))
    if not history:
        return site.page(request, "versions", path=path, shown=None)
    wanted = request.query_params.get("at")
    shown = next((each for each in history if each.rev == wanted), history[0])
    rows = site.cached(f"change {path}", lambda: _change_in(site, path, history, shown), shown.rev)
    limit = limit_in(request, VERSIONS)
    return site.page(
        request, "versions", path=path, steps=history, limit=limit, shown=shown, rows=rows
    )
