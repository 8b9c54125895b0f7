"""The page of settings."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from mdmem.errors import MdmemError
from mdmem.ops.settings_batch import PRESETS
from mdmem.web.routing import Routes
from mdmem.web.settings_form import as_typed, changed_values, fields
from mdmem.web.site import Site

routes = Routes()


def _page(
    site: Site, request: Request, form: FormData, error: MdmemError | None = None
) -> Response:
    earlier = site.vault.retune(None, dry_run=True)
    return site.page(
        *(request, "settings", 400 if error else 200),
        fields=fields(site.vault.settings()),
        presets=PRESETS,
        earlier=earlier,
        step=repr(earlier),
        typed=as_typed,
        form=form,
        error=error,
    )


@routes.get("/settings")
def settings(site: Site, request: Request) -> Response:
    return _page(site, request, FormData())


@routes.post("/settings")
def retune(site: Site, request: Request, form: FormData) -> Response:
    """Preview or apply a preset or the changed fields, or roll the last change back."""
    action = form.get("action")
    values = PRESETS.get(str(form.get("preset")))
    if values is None and action != "back":
        values = changed_values(form)
    is_preview = action not in ("apply", "back")
    if action == "back" and form.get("step") != repr(site.vault.retune(None, dry_run=True)):
        message = "the settings have changed since the page showed them"
        raise MdmemError("changed", message, "look at them again")
    try:
        changes = site.vault.retune(values, dry_run=is_preview)
    except MdmemError as error:
        if error.code != "settings":
            raise
        return _page(site, request, form, error)
    if is_preview and changes:
        return site.page(request, "preview", changes=changes, typed=as_typed)
    site.client.wake_daemon()
    if not changes:
        return site.redirect("/settings", "Nothing would change.")
    verb = "Rolled back" if action == "back" else "Applied"
    keys = [change.key for change in changes]
    overridden = [
        f"{each.key} is also set where this page cannot change it ({each.source})."
        for each in site.vault.settings()
        if each.key in keys and each.source not in ("user", "default")
    ]
    return site.redirect("/settings", f"{verb}: {', '.join(keys)}.", warnings=overridden)
