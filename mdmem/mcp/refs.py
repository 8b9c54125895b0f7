"""Reading the arguments that name several notes or queries."""

from mdmem.api.vault import Vault
from mdmem.errors import MdmemError, invalid
from mdmem.mcp.schema import CommaList

MOST_AT_ONCE = 20


def check_count(name: str, items: list[str]) -> None:
    if not 0 < len(items) <= MOST_AT_ONCE:
        raise invalid(f"{name} has {len(items)} items", f"give 1 to {MOST_AT_ONCE}")


def read_refs(vault: Vault, refs: list[str], *, past: bool = False) -> list[str]:
    """Read text with commas as one ref if some note has that name, and as a list otherwise.

    With `past`, the name of a removed note counts too.
    """
    if isinstance(refs, CommaList) and len(refs) > 1 and _is_note(vault, refs.whole, past=past):
        return [refs.whole]
    check_count("refs", refs)
    return list(refs)


def _is_note(vault: Vault, ref: str, *, past: bool) -> bool:
    try:
        if past:
            vault.history(ref, limit=1)
        else:
            vault.links(ref, related=False)
    except MdmemError as error:
        if error.code == "ambiguous":
            raise
        return False
    return True
