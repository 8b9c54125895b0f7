"""What never goes to an embedding model on another machine."""

from functools import partial

from mdmem.access.backend import Backend
from mdmem.access.visibility import Visibility, with_attachments
from mdmem.config.settings import Settings
from mdmem.index.attachment_names import named_by_ignored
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
    local = Visibility(store, settings.sync_local, "local").hidden_ids()
    return Withheld(hidden | local | _of_ignored_notes(backend, store), redact)


def _of_ignored_notes(backend: Backend, store: Store) -> frozenset[int]:
    """Return the attachments that a note outside the index names."""
    keys = {store.paths()[key]: key for key in store.attachments()}
    if not keys:
        return frozenset()
    root = next(each.root for each in (backend, *backend.teams) if each.source == store.source)
    return with_attachments(store, {keys[path] for path in named_by_ignored(root, keys.keys())})
