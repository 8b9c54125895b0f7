"""What never goes to an embedding model on another machine."""

from functools import partial

from mdmem.access.backend import Backend
from mdmem.access.visibility import Visibility
from mdmem.config.settings import Settings
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import Embedding, Withheld
from mdmem.index.store import Store
from mdmem.privacy.redaction import Redactor


def embedding_for(backend: Backend, settings: Settings) -> Embedding:
    embedder = embedder_for(settings.search_model, backend.location.dirs.model_cache)
    return Embedding(embedder, partial(_withheld, backend))


def _withheld(backend: Backend, store: Store) -> Withheld:
    """Return the notes that are hidden from agents or kept local, and what removes secrets.

    The settings are read anew, since embedding a vault takes long enough for them to change.
    """
    settings = backend.current_settings(store.source)
    redact = Redactor(settings.privacy_patterns)
    if settings.damage:
        return Withheld(frozenset(store.ids()), redact)
    hidden = Visibility(store, settings.agents_hide).hidden_ids()
    return Withheld(hidden | Visibility(store, settings.sync_local, "local").hidden_ids(), redact)
