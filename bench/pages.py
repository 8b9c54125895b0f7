"""Time each page of the web UI beside a search, on 10,000 notes with 30 conflicts open."""

import argparse
import os
import socket
import sys
import time
from pathlib import Path
from statistics import median
from urllib.parse import quote

import psutil
from agents import fill
from harness import duration, hardware, lend_vectors, print_table, require, run, say, scratch, timed
from speed import Bench, draw_queries

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from machines import git
from served import Served, served

PAGES = (
    "/ /search /browse/ /browse/global /tags /tasks /timeline /sessions /projects /upkeep "
    "/conflicts /trash /audit /stats /operations /settings /new"
)
ROUNDS, EDITS, SEARCHES = 9, 5, 21
CONFLICTS = 30
CLIENTS = 100


def open_conflicts(bench: Bench, remote: Path) -> None:
    """Change one line of each of some notes, here and in another clone."""

    def write(root: Path, port: int) -> None:
        for number in range(CONFLICTS):
            (root / f"global/service-{number}.md").write_text(f"It is on port {port + number}.\n")

    write(bench.vault, 7000)
    bench.mdmem("sync")
    git(bench.work, "clone", remote, other := bench.work / "other")
    write(other, 8000)
    git(other, "commit", "-am", "Move the ports")
    git(other, "push")
    write(bench.vault, 9000)
    bench.mdmem("sync")
    require(len(bench.mdmem("conflicts")[1]["conflicts"]) == CONFLICTS, "conflicts are missing")


def time_pages(bench: Bench, site: Served, asked: list[dict]) -> list[list[str]]:
    """Each page takes turns with the page of a hybrid search, as the machine's speed drifts."""
    note = asked[0]["path"]
    paths = [*PAGES.split(), *(f"/{page}/{quote(note)}" for page in ("note", "edit", "history"))]

    def fetched(path: str) -> float:
        seconds, (status, *_) = timed(site.ask, path)
        require(status == 200, f"{path} answered {status}")
        return seconds

    def after_an_edit(path: str) -> float:
        bench.mdmem("edit", note, "--append", "More.", daemon=True)
        time.sleep(0.5)
        return fetched(path)

    rows = []
    for path in paths:
        search = median([fetched(f"/search?q={quote(each['title'])}") for each in asked][1:])
        usual = median([fetched(path) for _ in range(ROUNDS + 1)][1:])
        first = median(after_an_edit(path) for _ in range(EDITS))
        ratios = (f"{seconds / search:.1f}" for seconds in (usual, first))
        name = path.removesuffix(quote(note))
        rows.append([f"`{name}`", duration(usual), duration(search), *ratios])
    return rows


def memory_after_clients(site: Served) -> float:
    request = "GET /events HTTP/1.1\r\nHost: localhost\r\n"
    request += f"Authorization: Bearer {site.token}\r\n\r\n"
    address = "127.0.0.1", int(site.url.rpartition(":")[2])
    clients = [socket.create_connection(address) for _ in range(CLIENTS)]
    for client in clients:
        client.sendall(request.encode())
        require(b" 200 " in client.recv(4096), "a client was refused")
    for client in clients:
        client.close()
    time.sleep(1)
    require("mdmem_open_pages 0" in site.ask("/metrics")[1], "clients are still counted")
    return psutil.Process(site.pid).memory_info().rss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path, help="a folder of notes, which is only read")
    parser.add_argument("--work", type=Path, help="keep the vault here, and use it again")
    args = parser.parse_args()
    with scratch(args.work) as work:
        bench = Bench(work, work / "vault", "")
        if not bench.vault.exists():
            fill(args.vault, work)
            lend_vectors(bench.vault)
            run("git", "init", "--bare", "-b", "main", remote := work / "remote.git")
            bench.mdmem("init", "--remote", remote)
            open_conflicts(bench, remote)
        say("Indexing, which is not timed")
        report = bench.mdmem("index")[1]
        require(not report["pending"], "; ".join(report["warnings"]))
        asked = draw_queries(bench.vault, bench.mdmem("ls", "global")[1]["notes"], SEARCHES + 1)
        try:
            bench.mdmem("daemon", "start", daemon=True)
            time.sleep(6)  # It loads the model.
            with served(os.environ | {"MDMEM_VAULT": str(bench.vault)}) as site:
                rows = time_pages(bench, site, asked)
                sizes = [f"{memory_after_clients(site):.1f}" for _ in range(4)]
        finally:
            bench.mdmem("daemon", "stop", daemon=True)
    print(f"{report['notes']:,} notes, daemon warm. Medians of wall time. {hardware()}.\n")
    print_table(["Page", "Time", "A search", "Times a search", "Just after an edit"], rows)
    print(f"\nThe server's MB after each {CLIENTS} clients that drop: {', '.join(sizes)}")


if __name__ == "__main__":
    main()
