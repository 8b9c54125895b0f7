"""The page of conflicts. It lists them all, and shows the two sides of one."""

import mimetypes

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from mdmem.results.history import ConflictSides
from mdmem.web.diff import DiffRow, side_by_side
from mdmem.web.markup import IMAGES
from mdmem.web.notes import FILE_HEADERS
from mdmem.web.routing import Routes
from mdmem.web.site import Site

routes = Routes()


@routes.get("/conflicts")
def conflicts(site: Site, request: Request) -> Response:
    listed = list({each.path: each for each in reversed(site.vault.conflicts())}.values())[::-1]
    wanted = request.query_params.get("path")
    chosen = next((each for each in listed if each.path == wanted), next(iter(listed), None))
    if chosen is None:
        return site.page(request, "conflicts", listed=[], shown=None)

    def compared() -> tuple[ConflictSides, list[DiffRow]]:
        sides = site.vault.conflict(chosen.path)
        return sides, side_by_side(*(side.text or "" for side in sides.sides))

    shown, rows = site.cached(f"conflict {chosen.path}", compared, f"{chosen.rev} {chosen.kind}")
    is_image = chosen.path.lower().endswith(IMAGES)
    return site.page(request, "conflicts", listed=listed, shown=shown, rows=rows, is_image=is_image)


@routes.get("/conflict-file/{path:path}")
def file(site: Site, request: Request) -> Response:
    path = request.path_params["path"]
    data = site.vault.conflict_file(path, 2 if request.query_params.get("side") == "2" else 1)
    kind = mimetypes.guess_type(path)[0] if path.lower().endswith(IMAGES) else None
    return Response(data, 200, FILE_HEADERS, kind or "application/octet-stream")


@routes.post("/conflicts")
def settle(site: Site, request: Request, form: FormData) -> Response:
    path, choice, rev = (str(form.get(key, "")) for key in ("path", "choice", "rev"))
    result = site.vault.resolve(path, choice, if_rev=rev or None)
    line = f"Settled {path}. Both versions stay in its history."
    return site.redirect("/conflicts", line, warnings=result.warnings)
