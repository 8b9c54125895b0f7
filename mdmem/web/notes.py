"""Pages of notes: finding, reading, editing, and their past."""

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
from mdmem.errors import MdmemError, invalid
from mdmem.index.scan import is_ignored
from mdmem.notes.names import inside, is_document, slug
from mdmem.results.history import Revision
from mdmem.results.listing import Entry
from mdmem.results.note import Note
from mdmem.results.search import Hit
from mdmem.web import batch
from mdmem.web.diff import DiffRow, side_by_side
from mdmem.web.markup import IMAGES, address, rendered
from mdmem.web.routing import Routes, limit_in
from mdmem.web.site import Site

if TYPE_CHECKING:
    from mdmem.search.filters import Filters

routes = Routes()
LISTED = 30
VERSIONS = 100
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


def _body_without_title(note: Note) -> str:
    first_line, _, rest = note.body.partition("\n")
    if first_line.startswith("# ") and slug(first_line) == slug(note.title):
        return rest
    return note.body


@routes.get("/note/{path:path}")
def note(site: Site, request: Request) -> Response:
    note = site.reader.read(request.path_params["path"], counted=False)
    if is_document(note.path):
        return site.page(request, "attachment", note=note, html=rendered(note.body, []))
    links = site.reader.links(note.path, related=False)
    facts = {key: value for key, value in note.meta.items() if key not in _SHOWN_APART}
    html = rendered(_body_without_title(note), links.links)
    return site.page(request, "note", note=note, links=links, facts=facts, html=html)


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
    headers = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}
    if file.suffix.lower() in IMAGES:
        return FileResponse(file, headers=headers)
    return FileResponse(file, 200, headers, "application/octet-stream", filename=file.name)


@routes.get("/new")
def new(site: Site, request: Request) -> Response:
    return site.page(request, "new", form={}, error=None)


@routes.post("/new")
def add(site: Site, request: Request, form: FormData) -> Response:
    try:
        saved = site.vault.add(
            str(form.get("title", "")),
            str(form.get("text", "")),
            type=str(form.get("type", "")),
            tags=str(form.get("tags", "")),
        )
    except MdmemError as error:
        return site.page(request, "new", 400, form=form, error=error)
    similar = [f"{each.label}: {each.title}" for each in saved.similar]
    return site.redirect(address("note", saved.path), "Saved.", *similar, *saved.warnings)


@routes.get("/edit/{path:path}")
def editor(site: Site, request: Request) -> Response:
    note = site.vault.text(request.path_params["path"])
    return site.page(request, "edit", path=note.path, text=note.text, base=note.text, error=None)


@routes.post("/edit/{path:path}")
def save(site: Site, request: Request, form: FormData) -> Response:
    if "text" not in form or "base" not in form:
        raise invalid("the form lacks text or base")
    path = request.path_params["path"]
    text = str(form["text"])
    base = str(form["base"])
    try:
        saved = site.vault.rewrite(batch.exact_ref(path), text, base=base)
    except MdmemError as error:
        return site.page(request, "edit", 409, path=path, text=text, base=base, error=error)
    return site.redirect(address("note", saved.path), "Saved.", *saved.warnings)


@routes.post("/notes")
def change(site: Site, request: Request, form: FormData) -> Response:
    paths = [str(path) for path in form.getlist("path")]
    action = str(form.get("action", ""))
    back = str(form.get("back", ""))
    if not paths:
        return site.redirect(back, "Tick some notes first.")
    if action == "tag" and not str(form.get("tag", "")).strip():
        return site.redirect(back, "Type a tag first.")
    lines = batch.apply(site.vault, action, paths, form)
    if action == "remove" and back.startswith("/note/"):
        back = "/trash"
    return site.redirect(back, *lines)


def _text_after(site: Site, path: str, revision: Revision) -> str:
    if revision.changes[0].change == "removed":
        return ""
    return site.vault.text(path, at=revision.rev).text


def _change_in(site: Site, path: str, history: list[Revision], shown: Revision) -> list[DiffRow]:
    older = history[history.index(shown) + 1 :]
    before = _text_after(site, path, older[0]) if older else ""
    return side_by_side(before, _text_after(site, path, shown))


@routes.get("/history/{path:path}")
def versions(site: Site, request: Request) -> Response:
    path = request.path_params["path"]
    history = site.cached(f"history {path}", lambda: site.vault.history(path))
    if not history:
        return site.page(request, "versions", path=path, shown=None)
    wanted = request.query_params.get("at")
    shown = next((each for each in history if each.rev == wanted), history[0])
    rows = site.cached(f"change {path}", lambda: _change_in(site, path, history, shown), shown.rev)
    return site.page(
        request, "versions", path=path, steps=history[:VERSIONS], shown=shown, rows=rows
    )
