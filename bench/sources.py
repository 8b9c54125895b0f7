"""What it costs to read three sources as one, and to index a repository's docs.

A retrieval set is searched as one vault, and split between a vault, a team and a repository.
Then a repository of 1,000 docs meets its first session, and changes its branch.
"""

import argparse
import os
import random
import statistics
import time
from pathlib import Path

import sets
from harness import (
    MDMEM,
    duration,
    hardware,
    hook,
    in_turn,
    print_table,
    require,
    run,
    say,
    scratch,
    timed,
)

import mdmem
from mdmem.config.location import find_location
from mdmem.daemon.client import Client
from mdmem.projects.caller import Caller

DOCS, CHANGED = 1000, 10
TIMED_QUERIES = 200


def git(folder: Path, *args: object) -> None:
    run("git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com", *args)


def checkout(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir(parents=True)
    git(folder, "init", "--initial-branch=main")
    commit(folder, files)
    return folder


def write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def commit(folder: Path, files: dict[str, str]) -> None:
    write(folder, files)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", "Write")


def split_up(corpus: sets.Corpus, work: Path, uneven: bool) -> tuple[Path, Path]:
    """Return a vault with a third of the notes, and a repository. A team has the rest.

    If `uneven`, they are cut in the order of their text, and only a tenth is the vault's, so that
    the sources differ in size.
    """
    notes = [(path, note.markdown()) for path, note in corpus.notes.items()]
    if uneven:
        notes.sort(key=lambda each: each[1])
    else:
        random.Random(0).shuffle(notes)
    first, second = (
        (len(notes) // 10, len(notes) // 2) if uneven else (len(notes) // 3, 2 * len(notes) // 3)
    )
    folder = work / "split" / corpus.name
    write(folder / "notes", dict(notes[:first]))
    git(folder, "init", "--bare", "team.git")
    with mdmem.open_vault(folder / "notes") as vault:
        vault.init(sync="off")
        write(
            Path(vault.join_team(str(folder / "team.git"), name="acme").root),
            dict(notes[first:second]),
        )
    return folder / "notes", checkout(folder / "code", dict(notes[second:]))


def without_prefixes(vault: mdmem.Vault) -> sets.Search:
    search = sets.vault_search(vault, "hybrid")
    return lambda text, limit: [path.rpartition(":")[2] for path in search(text, limit)]


def seconds_through_daemons(
    places: list[tuple[Path, Path | None]], queries: list[str]
) -> list[float]:
    os.environ["MDMEM_DAEMON"] = "1"
    vaults = [
        Client(find_location(root)).vault(Caller(cwd=cwd and str(cwd))) for root, cwd in places
    ]
    times: list[list[float]] = [[] for _ in vaults]
    try:
        for vault in vaults:
            vault.search("warm")
        time.sleep(10)
        for number, text in enumerate(queries):
            for vault, taken in in_turn(list(zip(vaults, times, strict=True)), number):
                seconds, hits = timed(vault.search, text)
                require(hits.mode == "hybrid" and not hits.warnings, str(hits.warnings))
                taken.append(seconds)
    finally:
        for root, _ in places:
            run(MDMEM, "--vault", root, "daemon", "stop")
        os.environ["MDMEM_DAEMON"] = "0"
    return [statistics.median(each) for each in times]


def compare(name: str, corpora: list[sets.Corpus], work: Path, uneven: bool) -> list:
    together, apart = [], []
    for corpus in corpora:
        say(f"{corpus.name}: {len(corpus.notes)} notes")
        whole, (root, code) = (
            sets.write_vault(corpus, work / "whole"),
            split_up(corpus, work, uneven),
        )
        with mdmem.open_vault(whole) as one, mdmem.open_vault(root, cwd=code) as three:
            require(one.index().notes == three.index().notes, "the notes differ")
            together += sets.score(without_prefixes(one), corpus.queries)
            apart += sets.score(without_prefixes(three), corpus.queries)
    queries = [query.text for query in corpus.queries[:TIMED_QUERIES]]
    one, three = seconds_through_daemons([(whole, None), (root, code)], queries)
    metric = "hit@1" if name == "locomo" else "nDCG@10"
    scores = [sets.means(each)[metric] for each in (together, apart)]
    return [name, metric, *(f"{each:.4f}" for each in scores), duration(one), f"{three / one:.2f}"]


def first_session(texts: list[str], work: Path) -> list[list]:
    """Time the hooks of a session in a new repository, with and without its docs."""
    os.environ |= {"MDMEM_DAEMON": "1", "MDMEM_VAULT": str(work / "notes")}
    run(MDMEM, "init")
    run(MDMEM, "add", "Warm", "The model is loaded.")
    docs = {f"docs/{number % 20}/{number}.md": text for number, text in enumerate(texts[:DOCS])}
    rows = []
    try:
        run(MDMEM, "index")
        time.sleep(5)
        for label, files in (("No docs", {"app.py": ""}), (f"{DOCS:,} docs, not indexed", docs)):
            code = checkout(work / "first" / str(len(files)), files)
            start, _ = timed(hook, code, label, "SessionStart")
            prompts = [
                timed(hook, code, label, "UserPromptSubmit", prompt=text[:80])[0]
                for text in texts[:20]
            ]
            rows.append([label, *map(duration, (start, statistics.median(prompts), max(prompts)))])
    finally:
        run(MDMEM, "daemon", "stop")
        os.environ["MDMEM_DAEMON"] = "0"
    with mdmem.open_vault(cwd=code) as vault:
        total = vault.index().passages
        git(code, "switch", "-c", "next")
        commit(code, {path: f"{docs[path]}\nChanged.\n" for path in list(docs)[:CHANGED]})
        there = vault.index().embedded
        git(code, "switch", "main")
        back = vault.index().embedded
    print(f"A branch that changes {CHANGED} docs embeds {there} of {total:,} passages.")
    print(f"Going back embeds {back}.\n")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sets, or one that has retrieval/")
    parser.add_argument("--sets", nargs="+", default=["locomo", "scifact"])
    parser.add_argument("--uneven", action="store_true", help="split by title, 10:40:50")
    args = parser.parse_args()
    data = args.data / "retrieval" if (args.data / "retrieval").is_dir() else args.data
    with scratch() as work:
        os.environ["MDMEM_DAEMON"] = "0"
        print(hardware(), end="\n\n")
        rows = [compare(name, sets.load(data, name), work, args.uneven) for name in args.sets]
        print_table(
            ["Set", "Metric", "One vault", "Three sources", "One search", "Three, as a ratio"], rows
        )
        print()
        texts = [note.markdown() for note in sets.load(data, "scifact")[0].notes.values()]
        print_table(
            ["Repository", "Session start", "Prompt, median", "Prompt, longest"],
            first_session(texts, work),
        )


if __name__ == "__main__":
    main()
