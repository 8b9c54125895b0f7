"""Long-term memory for people and their coding agents, kept as markdown notes in git."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mdmem.base.version import __version__

if TYPE_CHECKING:
    from mdmem.base.errors import MdmemError
    from mdmem.notes.note import Note
    from mdmem.search.hits import Hit
    from mdmem.vault import Vault, open_vault

__all__ = ["Hit", "MdmemError", "Note", "Vault", "__version__", "open_vault"]

# Loaded on first use: a search through the daemon must not pay for the index's imports.
_HOMES = {
    "Hit": "mdmem.search.hits",
    "MdmemError": "mdmem.base.errors",
    "Note": "mdmem.notes.note",
    "Vault": "mdmem.vault",
    "open_vault": "mdmem.vault",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mdmem' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
