"""The notes that search and recall leave out, though they sync and can be listed and read."""

from pathlib import Path

from mdmem.config.obsidian import excluded_files
from mdmem.config.sources import OWN_VAULT, REPO_DOCS
from mdmem.files.patterns import matcher
from mdmem.index.store import Store

# Deeper down, as in `django/templates/`, such a folder holds notes about templates.
TEMPLATES = ("/templates/", "/_templates/")


def excluded_ids(store: Store, root: Path, patterns: tuple[str, ...]) -> frozenset[int]:
    """A `!` pattern takes back what a default or Obsidian's settings leave out."""
    # A regular expression can take very long, so only the user's own are run.
    obsidian = excluded_files(root) if store.source == OWN_VAULT else ()
    given = (patterns, obsidian)

    def find() -> frozenset[int]:
        listed = matcher(patterns if store.source == REPO_DOCS else (*TEMPLATES, *patterns))
        wanted = matcher(tuple(each[1:] for each in patterns if each.startswith("!")))

        def is_excluded(path: str) -> bool:
            return not wanted(path) and (listed(path) or any(p.search(path) for p in obsidian))

        return frozenset(store.by_path("excluded", is_excluded, given))

    return store.cached(("excluded notes", given), find)
