"""Writing a note in the browser."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from mdmem.errors import MdmemError, invalid
from mdmem.files.patterns import fold
from mdmem.notes.document import parse_note
from mdmem.web.batch import exact_ref
from mdmem.web.markup import address
from mdmem.web.routing import Routes
from mdmem.web.site import Site

routes = Routes()
MOST_TAGS = 8


@routes.get("/new")
def new(site: Site, request: Request) -> Response:
    return site.page(
        request, "new", form={"title": request.query_params.get("title", "")}, error=None
    )


@routes.post("/new")
def add(site: Site, request: Request, form: FormData) -> Response:
    title, text, kind, tags = (str(form.get(key, "")) for key in ("title", "text", "type", "tags"))
    try:
        saved = site.vault.add(title, text, type=kind, tags=tags)
    except MdmemError as error:
        return site.page(request, "new", 400, form=form, error=error)
    similar = [f"{each.label}: {each.title}" for each in saved.similar]
    return site.redirect(address("note", saved.path), "Saved.", *similar, warnings=saved.warnings)


@routes.post("/today")
def today(site: Site, request: Request, form: FormData) -> Response:
    note = site.vault.today()
    return site.redirect(address("edit", note.path), warnings=note.warnings)


@routes.get("/edit/{path:path}")
def editor(site: Site, request: Request) -> Response:
    path = request.path_params["path"]
    try:
        note = site.vault.text(exact_ref(path))
    except MdmemError as error:
        if error.code != "not_found":
            raise
        # The browser may have a draft of it.
        return site.page(request, "edit", 404, path=path, text="", base="", error=error)
    return site.page(request, "edit", path=note.path, text=note.text, base=note.text, error=None)


@routes.post("/edit/{path:path}")
def save(site: Site, request: Request, form: FormData) -> Response:
    if "text" not in form or "base" not in form:
        raise invalid("the form lacks text or base")
    path, text, base = request.path_params["path"], str(form["text"]), str(form["base"])
    try:
        saved = site.vault.rewrite(exact_ref(path), text, base=None if "as_new" in form else base)
    except MdmemError as error:
        return site.page(request, "edit", 409, path=path, text=text, base=base, error=error)
    line = "Saved." if saved.path == path else f"Saved as {saved.path}."
    return site.redirect(address("note", saved.path), line, warnings=saved.warnings)


@routes.post("/preview")
def preview(site: Site, request: Request, form: FormData) -> Response:
    note = parse_note(str(form.get("path", "new.md")), str(form.get("text", "")).encode())
    return HTMLResponse(site.reader_for().body(note.path, note.body))


@routes.get("/complete")
def complete(site: Site, request: Request) -> Response:
    query = request.query_params
    if "tag" not in query:
        return JSONResponse(site.vault.link_names(query.get("link", "")))
    tags = (each.tag for each in site.cached("tags", site.reader.tags))
    return JSONResponse([tag for tag in tags if fold(query["tag"]) in fold(tag)][:MOST_TAGS])
