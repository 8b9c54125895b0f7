"""Pages of notes: finding, reading, editing, and their past."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from mdmem.base.errors import MdmemError, invalid
from mdmem.notes.names import inside, slug
from mdmem.web.markup import IMAGES, address, rendered, side_by_side
from mdmem.web.site import Routes, Site

routes = Routes()
LISTED, VERSIONS = 30, 100
_FILTERS = ("type", "tags", "project", "since", "under", "inactive")
_SHOWN_APART = ("id", "title", "type", "tags", "created", "updated", "hashes", "pinned")


def limit_in(request: Request, least: int) -> int:
    given = request.query_params.get("limit", "")
    return min(max(int(given), 1), 5000) if given.isdecimal() and len(given) < 9 else least


@routes.get("/search")
def search(site: Site, request: Request) -> Response:
    given, limit = request.query_params, limit_in(request, LISTED)
    filters = {name: given[name] for name in _FILTERS if given.get(name)}
    try:
        if text := given.get("q", "").strip():
            result = site.call(
                "search", query=text, limit=limit, mode=given.get("mode") or None, **filters
            )
        else:
            result = {"hits": site.call("notes", order="updated", limit=limit, **filters)["notes"]}
    except MdmemError as error:
        result = {"hits": [], "warnings": [str(error)]}  # A filter may be half typed.
    projects = site.call("projects")["projects"]
    return site.page(request, "search", result=result, text=text, limit=limit, projects=projects)


@routes.get("/note/{path:path}")
def note(site: Site, request: Request) -> Response:
    note = site.call("read", ref=request.path_params["path"], counted=False)
    links = site.call("links", ref=note["path"], related=False)
    opening, _, rest = note["body"].partition("\n")
    body = (
        rest if opening.startswith("# ") and slug(opening) == slug(note["title"]) else note["body"]
    )
    facts = {key: value for key, value in note["meta"].items() if key not in _SHOWN_APART}
    return site.page(
        request, "note", note=note, links=links, facts=facts, html=rendered(body, links["links"])
    )


@routes.get("/file/{path:path}")
def file(site: Site, request: Request) -> Response:
    file = site.place.root / inside(site.place.root, request.path_params["path"])
    if not file.is_file() or file.name.startswith("."):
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
        made = site.call(
            "add", **{key: str(form.get(key, "")) for key in ("title", "text", "type", "tags")}
        )
    except MdmemError as error:
        return site.page(request, "new", 400, form=form, error=error)
    similar = (f"Similar: {each['title']}" for each in made["similar"])
    return site.done(address("note", made["path"]), "Saved.", *similar, *made["warnings"])


@routes.get("/edit/{path:path}")
def editor(site: Site, request: Request) -> Response:
    held = site.call("text", ref=request.path_params["path"])
    return site.page(request, "edit", base=held["text"], error=None, **held)


@routes.post("/edit/{path:path}")
def save(site: Site, request: Request, form: FormData) -> Response:
    if "text" not in form or "base" not in form:
        raise invalid("the form lacks text or base")
    path, typed = request.path_params["path"], {key: str(form[key]) for key in ("text", "base")}
    try:
        made = site.call("rewrite", ref=path, **typed)
    except MdmemError as error:
        return site.page(request, "edit", 409, path=path, error=error, **typed)
    return site.done(address("note", made["path"]), "Saved.", *made["warnings"])


@routes.post("/notes")
def change(site: Site, request: Request, form: FormData) -> Response:
    paths, action, tags = (
        list(map(str, form.getlist("path"))),
        form.get("action"),
        str(form.get("tag", "")),
    )
    if not paths or (action == "tag" and not tags.strip()):
        return site.done(
            form.get("back"), "Type a tag first." if paths else "Tick some notes first."
        )
    if action == "remove":
        results, verb = [site.call("remove", refs=paths)], "Moved to the trash"
    elif action == "tag":
        results, verb = [site.call("edit", ref=path, tags=tags) for path in paths], "Tagged"
    elif action in ("pin", "unpin"):
        results = [site.call("pin", ref=path, pinned=action == "pin") for path in paths]
        verb = f"{action}ned".capitalize()
    elif action == "approve":
        results, verb = (
            [site.call("approve", ref=paths[0], if_hash=str(form.get("hash")))],
            "Approved",
        )
    elif action == "restore":
        at = str(form.get("at", "")) or None
        results, verb = [site.call("restore", ref=path, at=at) for path in paths], "Restored"
    else:
        raise invalid("there is no such action")
    what = paths[0] if len(paths) == 1 else f"{len(paths):,} notes"
    warnings = dict.fromkeys(line for result in results for line in result["warnings"])
    gone = action == "remove" and str(form.get("back")).startswith("/note/")
    return site.done("/trash" if gone else form.get("back"), f"{verb}: {what}", *warnings)


@routes.get("/history/{path:path}")
def versions(site: Site, request: Request) -> Response:
    path = request.path_params["path"]
    steps = site.kept(
        f"history {path}", lambda: site.call("history", ref=path)["history"], site.mark()
    )
    at = next(
        (n for n, step in enumerate(steps) if step["rev"] == request.query_params.get("at")), 0
    )

    def compared() -> list[tuple[bool, str | None, str | None]]:
        after, before, *_ = [
            *(
                site.call("text", ref=path, at=step["rev"])["text"]
                * (step["changes"][0]["change"] != "removed")
                for step in steps[at : at + 2]
            ),
            "",
            "",
        ]
        return list(side_by_side(before, after))

    rows = site.kept(f"change {path}", compared, steps[at]["rev"]) if steps else []
    return site.page(
        request,
        "versions",
        path=path,
        steps=steps[:VERSIONS],
        shown=steps[at] if steps else None,
        rows=rows,
    )
