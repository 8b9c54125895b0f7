"""Reading files into records: here for a few, and in child processes for many.

The children are plain subprocesses. `multiprocessing` would import the caller's main module
again, which a library must not do.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import IO

from mdmem.index.record import Reading, ReadOptions
from mdmem.index.scan import Seen

# Below this, starting the children costs more than they save.
PARALLEL_FROM_NOTES = 500
MOST_CHILDREN = 4
CHUNK_NOTES = 50
# So that a child can work some chunks ahead of the parent.
PIPE_BYTES = 1 << 20


def _read_here(root: Path, files: list[Seen], options: ReadOptions) -> dict[str, Reading]:
    from mdmem.index.extract import read_chunk  # The children need not wait for the parsers.

    return read_chunk(str(root), files, options)


def read_files(root: Path, files: list[Seen], options: ReadOptions) -> Iterator[dict[str, Reading]]:
    """Read the files in order, and yield the readings of one chunk at a time."""
    count = min(os.cpu_count() or 1, MOST_CHILDREN)
    chunks = [files[at : at + CHUNK_NOTES] for at in range(0, len(files), CHUNK_NOTES)]
    if len(files) < PARALLEL_FROM_NOTES or count < 2:
        yield from (_read_here(root, chunk, options) for chunk in chunks)
        return
    with ExitStack() as stack:
        children = [stack.enter_context(_child()) for _ in range(count)]
        for number, (work, _) in enumerate(children):
            with suppress(OSError), work:
                pickle.dump((str(root), chunks[number::count], options), work)
        for chunk, (_, results) in zip(chunks, cycle(children)):
            try:
                readings = pickle.load(results)
            except (OSError, EOFError, pickle.UnpicklingError):
                readings = _read_here(root, chunk, options)  # Whatever ended the child shows here.
            yield readings


@contextmanager
def _child() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    command = [sys.executable, "-P", "-m", "mdmem.index.extract"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        assert child.stdin and child.stdout
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(child.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        yield child.stdin, child.stdout
