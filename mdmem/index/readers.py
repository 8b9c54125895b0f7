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
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from mdmem.index.record import Record, make_record
from mdmem.index.scan import FileState, Seen, is_racy, stamp_of
from mdmem.notes.document import parse_note

# Below this, starting the children costs more than they save.
PARALLEL_FROM_NOTES = 500
MOST_CHILDREN = 4
CHUNK_NOTES = 50


class Limits(NamedTuple):
    note: int
    frontmatter: int


class Reading(NamedTuple):
    state: FileState
    record: Record | None
    problem: str | None


def read_file(root: str, seen: Seen, limits: Limits) -> Reading | None:
    """None if the file has gone."""
    problem = seen.problem
    if seen.size > limits.note:
        problem = f"it is over the limit of {limits.note:,} bytes (limits.note)"
    if not problem:
        try:
            with open(os.path.join(root, seen.path), "rb") as stream:
                status = os.fstat(stream.fileno())
                racy = is_racy(status.st_mtime)
                raw = stream.read(min(status.st_size, limits.note))
        except FileNotFoundError:
            return None
        except OSError as error:
            problem = error.strerror
        else:
            note = parse_note(seen.path, raw, limits.frontmatter)
            state = FileState(stamp_of(status), note.hash, racy)
            return Reading(state, make_record(note, status.st_mtime), note.problem)
    return Reading(FileState(seen.stamp, None, False), None, problem)


def _read_chunk(root: str, chunk: list[Seen], limits: Limits) -> list[Reading | None]:
    return [read_file(root, seen, limits) for seen in chunk]


def read_files(root: Path, files: list[Seen], limits: Limits) -> Iterator[Reading | None]:
    """A reading for each file, in order."""
    count = min(os.cpu_count() or 1, MOST_CHILDREN)
    if len(files) < PARALLEL_FROM_NOTES or count < 2:
        yield from (read_file(str(root), seen, limits) for seen in files)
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
            return _read_chunk(str(root), chunk, limits)  # Whatever ended the child shows here.
        finally:
            idle.put(child)

    with ExitStack() as stack:
        stack.enter_context(suppress(BrokenPipeError))
        for _ in range(count):
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            pipe = subprocess.PIPE
            child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            idle.put(stack.enter_context(child))
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        chunks = (files[at : at + CHUNK_NOTES] for at in range(0, len(files), CHUNK_NOTES))
        for readings in threads.map(delegate, chunks):
            yield from readings


def serve() -> None:
    """A child's life: it answers until its input closes."""
    import gc

    gc.disable()  # It makes millions of small objects and no cycles, and lives for one batch.
    with suppress(EOFError):
        while True:
            pickle.dump(_read_chunk(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    os._exit(0)  # The parent waits, and freeing those objects one by one takes a while.
