"""The parts of `speed.py` that need a running daemon, or a larger vault."""

import os
import random
import re
import shutil
import sqlite3
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from unittest import mock

import psutil
from harness import MDMEM, MODEL_CACHE, duration, home_in, lend_vectors, require, say, timed
from mcp_client import EMPTY_SERVER, Connection

MB = 1024 * 1024
# The idle span takes in one timed rescan of the disk.
IDLE_SECONDS, SAVES, EMBEDDED, TURNS, ADDED = 60, 25, 1500, 6, 300


def p95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


def server(bench, daemon: str = "1") -> Connection:
    return Connection(MDMEM, "--vault", bench.vault, "mcp", MDMEM_DAEMON=daemon)


def daemon_of(bench) -> psutil.Process:
    return psutil.Process(bench.mdmem("daemon", "start", daemon=True)[1]["pid"])


def found(bench, client: Connection, note: dict, *, whole: bool = True) -> float:
    seconds, text = timed(client.call, "memory_search", query=note["title"])
    require(not whole or "keyword only" not in text, "a search was not hybrid")
    if note["path"] not in text:
        bench.misses.append(f"MCP missed {note['path']}")
    return seconds


def peer_search(peer: Connection, text: str) -> float:
    asked = [{"type": "lex", "query": text}]
    return timed(peer.call, "query", searches=asked, rerank=False, limit=10)[0]


def over_mcp(bench, notes: list[dict], rounds: int) -> float:
    """Returns the time of qmd's warm search."""

    def started(*command: object, **env: str):
        def step(number: int) -> float:
            with Connection(*command, **env) as client:
                return client.seconds

        return step

    ours = (MDMEM, "--vault", bench.vault, "mcp")
    bench.compare("MCP start, daemon warm", rounds, started(*ours), started(bench.qmd_path, "mcp"))
    with server(bench) as client, Connection(bench.qmd_path, "mcp") as peer:

        def theirs(number: int) -> float:
            return peer_search(peer, notes[number]["title"])

        label = "Hybrid search over MCP (qmd: keywords)"
        peer_time = bench.compare(
            label, len(notes) - 1, lambda n: found(bench, client, notes[n]), theirs
        )
        bench.facts["Memory of each MCP client"] = (
            f"{psutil.Process(client.process.pid).memory_info().rss / MB:.0f} MB"
        )
        bench.facts["Editor's save to found by keyword, p95"] = duration(p95(saves(bench, client)))
    embed_more(bench)
    bench.facts["Daemon memory, having embedded; CPU when idle"] = at_rest(daemon_of(bench))
    bench.mdmem("daemon", "stop", daemon=True)
    empty = started(sys.executable, "-c", EMPTY_SERVER)
    bench.compare("MCP start, cold (beside an empty SDK server)", rounds, started(*ours), empty)
    return peer_time


def reranked(bench, folder: Path | None) -> None:
    """With reranking at its default, on questions, as titles are seldom close calls."""
    rows = Path(__file__).with_name("howto.tsv").read_text("utf-8").splitlines()
    questions = [row.rpartition("\t")[2] for row in rows]
    settings = {"MDMEM_SEARCH_RERANK": "true"} | (
        {"MDMEM_SEARCH_RERANKER": str(folder)} if folder else {}
    )
    with mock.patch.dict(os.environ, settings):
        try:
            daemon = daemon_of(bench)
            warnings = bench.mdmem("search", "a check", "--rerank", daemon=True)[1]["warnings"]
            require(not warnings, "; ".join(warnings))
            embed_more(bench)
            ours, theirs = [], []
            with server(bench) as client, Connection(bench.qmd_path, "mcp") as peer:
                for text in questions:
                    ours.append(timed(client.call, "memory_search", query=text)[0])
                    theirs.append(peer_search(peer, text))
            memory = daemon.memory_info().rss / MB
        finally:
            bench.mdmem("daemon", "stop", daemon=True)
    slowest, usual = p95(ours[1:]), median(theirs[1:])
    label = "Questions over MCP, reranking on: p95 (qmd: median)"
    bench.rows.append(
        [label, len(ours) - 1, duration(slowest), duration(usual), f"{slowest / usual:.2f}"]
    )
    bench.facts["Those questions' median; daemon memory"] = (
        f"{duration(median(ours))}; {memory:.0f} MB"
    )


def await_vectors(bench, pause: float) -> None:
    time.sleep(pause)
    while bench.mdmem("status", daemon=True)[1]["pending"]:
        time.sleep(pause)


def embed_more(bench) -> None:
    """The model's working memory shows only once the daemon itself has embedded passages."""
    files = random.Random(1).sample(sorted(bench.vault.rglob("*.md")), ADDED)
    (added := bench.vault / "added").mkdir()
    for number, file in enumerate(files):
        (added / f"{number}.md").write_bytes(
            b"# %s\n" % os.urandom(4).hex().encode() + file.read_bytes()
        )
    await_vectors(bench, 3)
    shutil.rmtree(added)


def at_rest(daemon: psutil.Process) -> str:
    time.sleep(5)
    used = sum(daemon.cpu_times()[:4])
    time.sleep(IDLE_SECONDS)
    idle = (sum(daemon.cpu_times()[:4]) - used) / IDLE_SECONDS
    return f"{daemon.memory_info().rss / MB:.0f} MB; {idle:.1%}"


def saves(bench, client: Connection) -> list[float]:
    times = []
    for number in range(SAVES):
        time.sleep(0.2)
        start, word = time.perf_counter(), f"saved{os.urandom(5).hex()}"
        (bench.vault / "edited.md").write_text(f"Save {number}: {word}\n")
        while f": {word}" not in client.call("memory_search", query=word, mode="keyword"):
            time.sleep(0.005)
        times.append(time.perf_counter() - start)
    return times


def embedding(bench, work: Path) -> None:
    """Beside fastembed at its best: the same passages, sorted, in small batches, on all cores.

    The two take turns, on a part of the notes at a time.
    """
    import mdmem
    from mdmem.config.settings import DEFAULT_MODEL
    from mdmem.index.embedder import embedder_for
    from mdmem.index.models import BATCH_TOKENS

    embedder_for(DEFAULT_MODEL, MODEL_CACHE).load(download=True)
    from fastembed import TextEmbedding  # Now that mdmem has turned its telemetry off.

    options = {"local_files_only": True, "max_batch_tokens": BATCH_TOKENS}
    model = TextEmbedding(DEFAULT_MODEL, str(MODEL_CACHE), **options)
    files = random.Random(0).sample(sorted(bench.vault.rglob("*.md")), EMBEDDED)
    ours = bare = passages = 0
    for turn in range(TURNS):
        (folder := work / f"sample{turn}").mkdir()
        for number, file in enumerate(files[turn::TURNS]):
            shutil.copy(file, folder / f"{number}.md")
        with mdmem.open_vault(folder) as vault:
            vault.index(vectors=False)
            ours += timed(vault.index)[0]
        state = Path(os.environ["MDMEM_HOME"])
        (catalog,) = state.glob(f"vaults/{folder.name}-*/index-*/*/catalog.sqlite")
        sql = "SELECT DISTINCT context || char(10) || text FROM passages"
        texts = sorted((text for (text,) in sqlite3.connect(catalog).execute(sql)), key=len)
        bare += timed(list, model.embed(texts, batch_size=16))[0]
        passages += len(texts)
    bench.facts["Embedding, as a share of bare fastembed's speed"] = (
        f"{bare / ours:.2f} ({passages / ours:.0f} passages a second)"
    )


def multiply(small: Path, large: Path) -> None:
    """The vault, and nine copies with each longer word swapped for one of like frequency."""
    texts = {f.relative_to(small): f.read_text("utf-8", "replace") for f in small.rglob("*.md")}
    word = re.compile(r"[A-Za-z]{4,}|[\u4e00-\u9fff]")
    counts: dict[str, int] = {}
    for each in word.findall(" ".join(texts.values())):
        counts[each] = counts.get(each, 0) + 1
    ranked = sorted(counts, key=lambda each: (each.isascii(), counts[each]))
    for copy in range(10):
        swapped = dict(zip(ranked, ranked[copy * 7 :] + ranked[: copy * 7], strict=True))
        for path, text in texts.items():
            (file := large / (f"copy-{copy}" if copy else "") / path).parent.mkdir(
                parents=True, exist_ok=True
            )
            header, body = re.fullmatch(r"(?s)(---\n.*?\n---\n|)(.*)", text).groups()
            if copy:
                body = (
                    word.sub(lambda m, swapped=swapped: swapped[m[0]], body) + f"\n\nCopy {copy}\n"
                )
                header = re.sub(r"(?m)^(id|title):.*\n", "", header)
            file.write_text(header + body, "utf-8")


def ten_times(bench, notes: list[dict], peer_seconds: float, *, embed: bool) -> None:
    say("Ten times the notes")
    multiply(bench.vault, large := bench.work / "large")
    small, times = bench.vault, {}
    for turn, bench.vault in enumerate([small, small, large] * 3):
        os.environ.update(home_in(bench.work / f"turn-{turn}"))
        seconds, report = bench.mdmem("index", "--no-vectors")
        times.setdefault(bench.vault, []).append(seconds)
    seconds, small_index = median(times[large]), median(times[small])
    lend_vectors(large)
    report = bench.mdmem("index", "--no-vectors", "--rebuild")[1]
    sizes = f"{report['notes']:,} notes, {report['passages']:,} passages"
    bench.facts[f"Keyword index of {sizes}"] = (
        f"{duration(seconds)}, {seconds / small_index:.1f} times the small one"
    )
    daemon = daemon_of(bench)

    def beside_peer(times: list[float]) -> str:
        spread = f"median {duration(median(times))}, p95 {duration(p95(times))}"
        return f"{spread}, which is {p95(times) / peer_seconds:.1f} times qmd's on the small one"

    def spaced(client: Connection, note: dict, *, edit: bool) -> float:
        if edit:
            (large / "edited.md").write_text(f"Changed at {time.time()}\n")
        time.sleep(0.5)
        return found(bench, client, note, whole=edit)

    try:
        with server(bench) as client:
            time.sleep(15)
            if report["pending"] > report["passages"] / 2:
                during = [spaced(client, note, edit=False) for note in notes[:SAVES]]
                bench.facts["There, search while it is first embedded"] = beside_peer(during)
                bench.facts["There and then, editor's save to found, p95"] = duration(
                    p95(saves(bench, client))
                )
            if not embed:
                return
            await_vectors(bench, 15)
            lend_vectors(large, keep=True)
            times = [found(bench, client, note) for note in notes[SAVES:]][1:]
            bench.facts["There, hybrid search over MCP"] = beside_peer(times)
            times = [spaced(client, note, edit=True) for note in notes[:SAVES]]
            bench.facts["There, the first search after an edit"] = beside_peer(times)
            bench.facts["There, editor's save to found, p95"] = duration(p95(saves(bench, client)))
            client.call("memory_context")
        bench.facts["There, daemon memory; CPU when idle"] = at_rest(daemon)
    finally:
        bench.mdmem("daemon", "stop", daemon=True)
