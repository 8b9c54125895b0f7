"""Applying a button's action to the notes that its form names."""

from starlette.datastructures import FormData

from mdmem.api.vault import Vault
from mdmem.errors import MdmemError, invalid
from mdmem.results.changes import ChangeResult, SaveResult
from mdmem.web.site import Said

_VERBS = {
    "tag": "Tagged",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "approve": "Approved",
    "reject": "Rejected",
    "restore": "Restored",
    "remove": "Moved to the trash",
}


def apply(vault: Vault, action: str, paths: list[str], form: FormData) -> Said:
    """Apply the action, and return what to say. A removal takes all the notes or none."""
    if action not in _VERBS:
        raise invalid("there is no such action")
    errors: list[str] = []
    if action == "remove":
        result = vault.remove([exact_ref(path) for path in paths])
    else:
        result, errors = _apply_to_each(vault, action, paths, form)
    subject = result.paths[0] if len(result.paths) == 1 else f"{len(result.paths):,} notes"
    done = [f"{_VERBS[action]}: {subject}"] if result.paths else []
    return Said(done, list(dict.fromkeys(result.warnings)), errors)


def exact_ref(path: str) -> str:
    """Return a ref by which a note that has gone cannot be mistaken for another of its name."""
    return f"./{path}"


def _apply_to_each(
    vault: Vault, action: str, paths: list[str], form: FormData
) -> tuple[ChangeResult, list[str]]:
    done: list[str] = []
    warnings: list[str] = []
    errors = []
    for path in paths:
        try:
            result = _apply_to_one(vault, action, path, form)
        except MdmemError as error:
            errors.append(f"Not done for {path}: {error}")
        else:
            done += result.paths if isinstance(result, ChangeResult) else [path]
            warnings += result.warnings
    return ChangeResult(tuple(done), tuple(warnings)), errors


def _apply_to_one(
    vault: Vault, action: str, path: str, form: FormData
) -> SaveResult | ChangeResult:
    ref = exact_ref(path)
    if action == "tag":
        return vault.edit(ref, tags=str(form.get("tag", "")))
    if action in ("pin", "unpin"):
        return vault.pin(ref, pinned=action == "pin")
    if action == "approve":
        return vault.approve(ref, if_hash=_shown_hash(form))
    if action == "reject":
        return vault.reject(ref, if_hash=_shown_hash(form))
    return vault.restore(ref, at=str(form.get("at", "")) or None)


def _shown_hash(form: FormData) -> str:
    """Return the hash of the proposal as the page showed it."""
    shown = str(form.get("hash", ""))
    if not shown:
        raise invalid("the form lacks the proposal's hash", "load the page again")
    return shown
