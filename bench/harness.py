"""What the benchmarks share: scratch homes, timing and tables."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mdmem.projects.caller import AGENT_VARIABLES

MDMEM = Path(sysconfig.get_path("scripts"), "mdmem")
MODEL_CACHE = Path(
    os.environ.get("MDMEM_MODEL_CACHE") or Path(__file__).parent.parent / ".venv" / "models"
).resolve()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"The measurement is not valid: {problem}")


@contextmanager
def scratch(keep: Path | None = None) -> Iterator[Path]:
    """A folder to work in, with this process and its children cut off from the user's settings."""
    with tempfile.TemporaryDirectory(prefix="mdmem-bench-") as temporary:
        work = (keep or Path(temporary)).resolve()
        for name in list(os.environ):
            if name.startswith(("MDMEM_", "XDG_", "GIT_", "PYTHONDONTWRITE", *AGENT_VARIABLES)):
                del os.environ[name]
        os.environ.update(home_in(work), MDMEM_MODEL_CACHE=str(MODEL_CACHE))
        os.environ["GIT_CONFIG_NOSYSTEM"] = "1"
        yield work


def home_in(folder: Path) -> dict[str, str]:
    """The variables that keep a program's state in `folder`."""
    home = folder / "home"
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "USERPROFILE": str(home), "MDMEM_HOME": str(folder / "state")}


def lend_vectors(vault: Path, *, keep: bool = False) -> None:
    """Carry vectors between runs in `BENCH_VECTORS`, where embedding is not what is timed."""
    from mdmem.config.dirs import AppDirs

    if not (store := os.environ.get("BENCH_VECTORS")):
        return
    state = AppDirs().folder_of(vault.resolve())
    if keep:
        shutil.copy(next(state.glob("index-*/*/vectors.sqlite")), store)
    elif os.path.exists(store):
        (folder := state / "index-0" / "lent").mkdir(parents=True)
        shutil.copy(store, folder / "vectors.sqlite")


def hold_still(vault) -> None:
    """Say that the files will not change, so that no query need check them."""
    vault.runner._indexes.own.watched = True


def require_reranker() -> None:
    """A search does without it in silence, which would be scored under the wrong name."""
    from mdmem.config.settings import DEFAULT_RERANKER
    from mdmem.search.reranker import reranker_for

    reranker_for(os.environ.get("MDMEM_SEARCH_RERANKER", DEFAULT_RERANKER), MODEL_CACHE).fetch()


def hook(checkout: Path, session: str, event: str, **fields: object) -> str:
    """Send an event as Claude Code does, and return what the agent is told."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(checkout), **fields}
    command = [MDMEM, "hook", "claude-code"]
    done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True)
    return json.loads(done.stdout).get("hookSpecificOutput", {}).get("additionalContext", "")


def run(*command: object, **env: str) -> str:
    words, env = list(map(str, command)), os.environ | env
    done = subprocess.run(
        words, env=env, cwd=env["HOME"], stdin=subprocess.DEVNULL, capture_output=True
    )
    require(done.returncode == 0, f"{' '.join(words)} failed\n{done.stderr.decode()}")
    return done.stdout.decode()


def timed(action: Callable, *args: object, clock=time.perf_counter, **options: object) -> tuple:
    """The seconds that `action` took, and what it returned."""
    start = clock()
    result = action(*args, **options)
    return clock() - start, result


def in_turn(items: Sequence, round_number: int) -> Sequence:
    """Reversed on odd rounds, so that no one always runs on caches that another has warmed."""
    return items[::-1] if round_number % 2 else items


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def hardware() -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"{system}, {os.cpu_count()} cores, Python {platform.python_version()}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|", flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
