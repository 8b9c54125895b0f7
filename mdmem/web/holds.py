"""The page of what sync is holding back."""

import json
from collections import defaultdict

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from mdmem.errors import invalid
from mdmem.results.sync import Skipped
from mdmem.text import counted
from mdmem.web.routing import Routes
from mdmem.web.site import Site

routes = Routes()


def _groups(files: list[Skipped]) -> list[tuple[list[Skipped], str]]:
    """Group the files that are decided on together, each group with its paths for the form."""
    by_hint = defaultdict(list)
    for each in files:
        by_hint[each.hint].append(each)
    return [(group, json.dumps([each.path for each in group])) for group in by_hint.values()]


@routes.get("/holds")
def holds(site: Site, request: Request) -> Response:
    found = site.vault.holds()
    return site.page(
        request,
        "holds",
        held=_groups(found.held),
        arrived=_groups(found.arrived),
        key_files=_groups(found.key_files),
        new_default=found.new_default,
    )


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
    action = form.get("action")
    if action == "allow":
        verb, result = "Allowed", site.vault.allow(_shown_paths(form))
    elif action == "revert":
        verb, result = "Reverted", site.vault.revert(_shown_paths(form))
    elif action == "dismiss":
        return site.redirect("/holds", "Dismissed.", *site.vault.dismiss().warnings)
    else:
        raise invalid("there is no such action")
    return site.redirect(
        "/holds", f"{verb} {counted(len(result.paths), 'file')}.", *result.warnings
    )
