"""Reading files into records: here for a few, and in child processes for many.

The children are plain subprocesses. `multiprocessing` would import the caller's main module
again, which a library must not do.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from queue import SimpleQueue

from mdmem.index.record import Limits, Reading
from mdmem.index.scan import Seen

# Below this, starting the children costs more than they save.
PARALLEL_FROM_NOTES = 500
MOST_CHILDREN = 4
CHUNK_NOTES = 50


def _read_here(root: Path, files: list[Seen], limits: Limits) -> list[Reading | None]:
    from mdmem.index.recording import read_chunk  # The children need not wait for the parsers.

    return read_chunk(str(root), files, limits)


def read_files(root: Path, files: list[Seen], limits: Limits) -> Iterator[Reading | None]:
    """A reading for each file, in order."""
    count = min(os.cpu_count() or 1, MOST_CHILDREN)
    chunks = (files[at : at + CHUNK_NOTES] for at in range(0, len(files), CHUNK_NOTES))
    if len(files) < PARALLEL_FROM_NOTES or count < 2:
        yield from chain.from_iterable(_read_here(root, chunk, limits) for chunk in chunks)
        return
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def delegate(chunk: list[Seen]) -> list[Reading | None]:
        child = idle.get()
        assert child.stdin and child.stdout
        try:
            pickle.dump((str(root), chunk, limits), child.stdin)
            child.stdin.flush()
            return list(pickle.load(child.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            return _read_here(root, chunk, limits)  # Whatever ended the child shows here.
        finally:
            idle.put(child)

    with ExitStack() as stack:
        stack.enter_context(suppress(BrokenPipeError))
        for _ in range(count):
            command = [sys.executable, "-P", "-m", "mdmem.index.recording"]
            pipe = subprocess.PIPE
            child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            idle.put(stack.enter_context(child))
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        yield from chain.from_iterable(threads.map(delegate, chunks))
