"""The folders whose notes no agent is told of unasked, for `init` and `setup` to offer."""

import glob
import posixpath
from collections import Counter

from mdmem.access.snapshot import inject_matcher
from mdmem.access.view import VaultView
from mdmem.index.scan import scan
from mdmem.notes.copies import covering
from mdmem.notes.names import folders_of, is_template
from mdmem.projects.projects import PROJECT_NOTE
from mdmem.results.briefing import ClosedFolder

TOP = "/*.md"


def closed_folders(view: VaultView) -> list[ClosedFolder]:
    """Return the top folders, largest first. It reads no index, as there may be none yet."""
    is_open, is_hidden = inject_matcher(view.settings), covering(view.settings.agents_hide)
    paths = [seen.path for seen in scan(view.root) if not seen.problem]
    projects = {posixpath.dirname(p) for p in paths if posixpath.basename(p) == PROJECT_NOTE}
    tops = Counter(
        path.partition("/")[0] if "/" in path else ""
        for path in paths
        if not (is_open(path) or is_hidden(path) or is_template(path))
        and projects.isdisjoint(folders_of(path))
    )
    return [
        ClosedFolder(f"{top}/" if top else "./", f"/{_literal(top)}/" if top else TOP, count)
        for top, count in sorted(tops.items(), key=lambda item: (-item[1], item[0]))
    ]


def _literal(name: str) -> str:
    """Return a pattern for just this name. A comma would split it when it is typed."""
    return glob.escape(name).replace(",", "?")
