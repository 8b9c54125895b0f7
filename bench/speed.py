"""Time mdmem beside qmd and ripgrep, on a copy of one vault, in one run."""

import argparse
import json
import os
import random
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import warm
from harness import (
    MDMEM,
    duration,
    hardware,
    home_in,
    in_turn,
    lend_vectors,
    print_table,
    require,
    run,
    say,
    scratch,
    timed,
)


def copy_vault(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".git"))
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | 0o200)


def draw_queries(vault: Path, notes: list[dict], count: int) -> list[dict]:
    """Notes with distinct titles that are plain words, and rare enough to have a right answer."""
    texts = {n["path"]: (vault / n["path"]).read_text("utf-8", "replace").lower() for n in notes}
    plain = [n for n in notes if re.fullmatch(r"[A-Za-z]+( [A-Za-z]+){3,7}", n["title"])]
    random.Random(0).shuffle(plain)
    drawn = {}
    for note in plain:
        title = note["title"].lower()
        holders = [path for path, text in texts.items() if title in text]
        # One other note may have it, because vaults often list their titles in a contents page.
        if note["path"] in holders and len(holders) <= 2:
            drawn[title] = note
        if len(drawn) == count:
            return list(drawn.values())
    sys.exit(
        f"Only {len(drawn)} titles make good queries, and {count} are needed: lower --searches"
    )


class Bench:
    """Each measured step takes the number of its round. Round 0 warms up, and is not counted."""

    def __init__(self, work: Path, vault: Path, qmd: str) -> None:
        self.work, self.vault, self.qmd_path = work, vault, qmd
        self.rows: list[list[str]] = []
        self.misses: list[str] = []
        self.facts: dict[str, str] = {}

    def mdmem(self, *args: object, daemon: bool = False) -> tuple[float, dict]:
        command = (MDMEM, "--vault", self.vault, *args, "--json")
        seconds, output = timed(run, *command, MDMEM_DAEMON=str(int(daemon)))
        return seconds, json.loads(output)

    def qmd(self, *args: object) -> tuple[float, str]:
        return timed(run, self.qmd_path, *args)

    def compare(self, label: str, rounds: int, *steps: Callable[[int], float]) -> float:
        """Returns the peer's median."""
        say(label)
        times: dict[Callable, list[float]] = {step: [] for step in steps}
        for number in range(rounds + 1):
            for step in in_turn(steps, number):
                times[step].append(step(number))
        ours, theirs = (median(times[step][1:]) for step in steps)
        self.rows.append([label, rounds, duration(ours), duration(theirs), f"{ours / theirs:.2f}"])
        return theirs

    def first_index(self, rounds: int) -> None:
        counts = {}

        def ours(number: int) -> float:
            os.environ.update(home_in(self.work / f"round-{number}"))
            seconds, report = self.mdmem("index", "--no-vectors")
            counts["mdmem"] = report["notes"]
            return seconds

        def theirs(number: int) -> float:
            os.environ.update(home_in(self.work / f"round-{number}"))
            seconds, output = self.qmd("collection", "add", self.vault, "--name", "v")
            counts["qmd"] = int(re.search(r"(\d+) new", output)[1])
            return seconds

        self.compare("First keyword index", rounds, ours, theirs)
        require(all(counts.values()), f"no notes were indexed: {counts}")
        print(f"Notes indexed: {counts['mdmem']:,} by mdmem, {counts['qmd']:,} by qmd.")

    def unchanged_index(self, rounds: int) -> None:
        def ours(number: int) -> float:
            seconds, report = self.mdmem("index")
            require(not report["embedded"], "mdmem found changes")
            return seconds

        def theirs(number: int) -> float:
            seconds, output = self.qmd("update")
            require(" 0 new, 0 updated" in output, "qmd found changes")
            return seconds

        self.compare("Index with nothing changed", rounds, ours, theirs)

    def search(self, label: str, notes: list[dict], mode: str, *, daemon: bool) -> None:
        def ours(number: int) -> float:
            title, path = notes[number]["title"], notes[number]["path"]
            seconds, result = self.mdmem("search", title, "--mode", mode, daemon=daemon)
            ran = result["mode"], result["warnings"]
            require(ran == (mode, []), f"a {mode} search ran as {ran}")
            if path not in [hit["path"] for hit in result["hits"]]:
                self.misses.append(f"mdmem's {mode} search missed {path}")
            return seconds

        def theirs(number: int) -> float:
            title, path = notes[number]["title"], notes[number]["path"]
            seconds, output = self.qmd("search", title, "--json", "-n", 10)
            if f"qmd://v/{path}" not in [hit["file"] for hit in json.loads(output)]:
                self.misses.append(f"qmd missed {path}")
            return seconds

        self.compare(label, len(notes) - 1, ours, theirs)

    def beside_ripgrep(self, notes: list[dict]) -> None:
        """Each prints as it would for a person. ripgrep is given the title's longest word."""

        def ours(number: int) -> float:
            command = (MDMEM, "--vault", self.vault, "search", notes[number]["title"])
            seconds, output = timed(run, *command, MDMEM_DAEMON="1")
            if notes[number]["path"] not in output:
                self.misses.append(f"mdmem's search missed {notes[number]['path']}")
            return seconds

        def theirs(number: int) -> float:
            word = max(notes[number]["title"].split(), key=len)
            return timed(run, "rg", "-il", word, self.vault)[0]

        self.compare("Hybrid search, daemon warm (beside ripgrep)", len(notes) - 1, ours, theirs)

    def warm_search(self, queries: list[list[dict]]) -> float:
        try:
            self.mdmem("daemon", "start", daemon=True)
            time.sleep(6)  # It loads the model, and the MCP server.
            before = self.mdmem("status", daemon=True)[1]["daemon"]
            label = "Hybrid search, daemon warm (qmd: keywords)"
            self.search(label, queries[0], "hybrid", daemon=True)
            self.beside_ripgrep(queries[1])
            after = self.mdmem("status", daemon=True)[1]["daemon"]
            require(before["running"] and before["pid"] == after.get("pid"), "the daemon ended")
            return warm.over_mcp(self, queries[2], 7)
        finally:
            self.mdmem("daemon", "stop", daemon=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path, help="a folder of notes, which is only read")
    parser.add_argument("--qmd", required=True, help="the qmd program; Node must be on PATH")
    parser.add_argument("--runs", type=int, default=9, help="rounds of each kind of index (9)")
    parser.add_argument("--searches", type=int, default=41, help="queries of each kind (41)")
    parser.add_argument("--small", action="store_true", help="skip ten times the notes")
    parser.add_argument("--unembedded", action="store_true", help="do not wait for their vectors")
    parser.add_argument("--reranker", type=Path, help="a folder with the cross-encoder")
    args = parser.parse_args()
    qmd = shutil.which(args.qmd)
    if (
        not qmd
        or not shutil.which("rg")
        or not args.vault.is_dir()
        or min(args.runs, args.searches) < 1
    ):
        parser.error("give a folder, programs qmd and rg that run, and counts of at least 1")
    with scratch() as work:
        os.environ["MDMEM_SEARCH_RERANK"] = "false"
        copy_vault(args.vault, work / "vault")
        bench = Bench(work, work / "vault", os.path.abspath(qmd))
        print(f"{run(MDMEM, '--version').strip()}; {bench.qmd('--version')[1].strip()}.")
        bench.first_index(args.runs)
        each = args.searches + 1
        notes = draw_queries(bench.vault, bench.mdmem("ls")[1]["notes"], 4 * each + warm.SAVES)
        say("Embedding, which is not timed")
        lend_vectors(bench.vault)
        report = bench.mdmem("index", "--rebuild")[1]
        require(not report["pending"], "; ".join(report["warnings"]))
        lend_vectors(bench.vault, keep=True)
        bench.unchanged_index(args.runs)
        bench.search("Keyword search, no daemon", notes[:each], "keyword", daemon=False)
        peer_search = bench.warm_search([notes[n * each : (n + 1) * each] for n in (1, 2, 3)])
        warm.reranked(bench, args.reranker and args.reranker.resolve())
        warm.embedding(bench, work)
        if not args.small:
            warm.ten_times(bench, notes, peer_search, embed=not args.unembedded)
    print(f"Medians of wall time. {hardware()}.\n")
    print_table(["Work", "Runs", "mdmem", "qmd", "Ratio"], bench.rows)
    print()
    print_table(["Work", "mdmem"], bench.facts.items())
    require(not bench.misses, "; ".join(bench.misses))


if __name__ == "__main__":
    main()
