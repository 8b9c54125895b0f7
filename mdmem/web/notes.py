"""Pages of notes: finding, reading, editing, and their past."""

from collections.abc import Callable

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from mdmem.base.errors import MdmemError, invalid
from mdmem.index.scan import is_ignored
from mdmem.notes.names import inside, slug
from mdmem.web.markup import IMAGES, address, rendered, side_by_side
from mdmem.web.site import Json, Routes, Site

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
    file = site.place.root / (path := inside(site.place.root, request.path_params["path"]))
    if not file.is_file() or file.name.startswith(".") or is_ignored(site.place.root, path):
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
        made = site.call("rewrite", ref=f"./{path}", **typed)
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
    # With `./`, a note that has gone cannot be mistaken for another of its name.
    calls: dict[object, tuple[str, Callable[[str], Json]]] = {
        "tag": ("Tagged", lambda path: site.call("edit", ref=f"./{path}", tags=tags)),
        "pin": ("Pinned", lambda path: site.call("pin", ref=f"./{path}")),
        "unpin": ("Unpinned", lambda path: site.call("pin", ref=f"./{path}", pinned=False)),
        "approve": (
            "Approved",
            lambda path: site.call("approve", ref=f"./{path}", if_hash=str(form.get("hash"))),
        ),
        "restore": (
            "Restored",
            lambda path: site.call("restore", ref=path, at=str(form.get("at", "")) or None),
        ),
    }
    done, told, back = [], [], str(form.get("back"))
    if action == "remove":
        result, verb = (
            site.call("remove", refs=[f"./{path}" for path in paths]),
            "Moved to the trash",
        )
        done, told, back = (
            result["paths"],
            result["warnings"],
            "/trash" if back.startswith("/note/") else back,
        )
    elif action in calls:
        verb, call = calls[action]
        for path in paths:
            try:
                told += call(path)["warnings"]
                done.append(path)
            except MdmemError as error:
                told.append(f"Not done for {path}: {error}")
    else:
        raise invalid("there is no such action")
    what = done[0] if len(done) == 1 else f"{len(done):,} notes"
    return site.done(back, f"{verb}: {what}", *dict.fromkeys(told))


@routes.get("/history/{path:path}")
def versions(site: Site, request: Request) -> Response:
    path = request.path_params["path"]
    steps = site.kept(
        f"history {path}", lambda: site.call("history", ref=path)["history"], site.mark()
    )
    at = next(
        (n for n, step in enumerate(steps) if step["rev"] == request.query_params.get("at")), 0
    )

    def text(number: int) -> str:
        if number >= len(steps) or steps[number]["changes"][0]["change"] == "removed":
            return ""
        return str(site.call("text", ref=path, at=steps[number]["rev"])["text"])

    def compared() -> list[tuple[bool, str | None, str | None]]:
        return list(side_by_side(text(at + 1), text(at)))

    rows = site.kept(f"change {path}", compared, steps[at]["rev"]) if steps else []
    return site.page(
        request,
        "versions",
        path=path,
        steps=steps[:VERSIONS],
        shown=steps[at] if steps else None,
        rows=rows,
    )
