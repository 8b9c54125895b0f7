"""The code that a tool call was about, as it is in the checkout now."""

import os
from collections.abc import Iterator

from mdmem.anchors.checkout import inside, lines_of
from mdmem.capture.places import MOST_PLACES, Place, in_whole_lines
from mdmem.projects.focus import Focus
from mdmem.projects.workspace import Workspace


def foci_of(workspace: Workspace, places: list[Place]) -> Iterator[Focus]:
    """Yield the lines that a call was about, for each of its files in the checkout."""
    root, folder = workspace.root, workspace.folder
    if not root or not folder:
        return
    by_name: dict[str, list[Place]] = {}
    for place in places:
        by_name.setdefault(place.file, []).append(place)
    for name in list(by_name)[:MOST_PLACES]:
        file = inside(root, os.path.join(folder, name))
        if not file or not os.path.isfile(file):
            continue
        lines = lines_of(file)
        own = [in_whole_lines(place, lines) for place in by_name[name][:MOST_PLACES]]
        spans = [place.lines for place in own if place.lines]
        kept = {line for place in own for line in place.new.split("\n")}
        replaced = [line for place in own for line in place.old.split("\n") if line not in kept]
        yield Focus(file.relative_to(root).as_posix(), lines, spans, replaced)
