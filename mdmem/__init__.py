"""Long-term memory for people and their coding agents, kept as markdown notes in git."""

from mdmem.version import __version__

TYPE_CHECKING = False  # Importing it from `typing` would slow every hook.
if TYPE_CHECKING:
    from mdmem.api.vault import Vault, open_vault
    from mdmem.errors import MdmemError
    from mdmem.results.note import Note
    from mdmem.results.search import Hit

__all__ = ["Hit", "MdmemError", "Note", "Vault", "__version__", "open_vault"]

# Loaded on first use: a search through the daemon must not pay for the index's imports.
_HOMES = {
    "Hit": "mdmem.results.search",
    "MdmemError": "mdmem.errors",
    "Note": "mdmem.results.note",
    "Vault": "mdmem.api.vault",
    "open_vault": "mdmem.api.vault",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module 'mdmem' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
