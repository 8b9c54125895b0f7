"""Replay a repository's history as one person's edits, and count the holds that interrupt them.

Each commit of the main line is written to a vault's files at the commit's own time, and synced.
"""

import argparse
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import time_machine
from harness import print_table, require, run, say, scratch

import mdmem
from mdmem.sync.gate.verdicts import HELD_KINDS


def write_changes(source: Path, before: str, commit: str, root: Path) -> None:
    listed = run("git", "-C", source, "diff-tree", "-r", "-z", "--no-renames", before, commit)
    fields = listed.split("\0")[:-1]
    for path in fields[1::2]:
        if (root / path).is_file():
            (root / path).unlink()
    for line, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, oid, _ = line.split()
        if mode.startswith("100"):
            file = root / path
            shutil.rmtree(file, ignore_errors=True)  # A folder may have become a file.
            file.parent.mkdir(parents=True, exist_ok=True)
            blob = subprocess.run(["git", "-C", source, "cat-file", "-p", oid], capture_output=True)
            # A partial clone lacks its largest files.
            file.write_bytes(oid.encode() if blob.returncode else blob.stdout)


def replay(source: Path, root: Path) -> tuple[int, Counter[str]]:
    """Return the number of commits, and how many of them were held, by kind."""
    log = run("git", "-C", source, "log", "--first-parent", "--reverse", "--format=%H %ct", "HEAD")
    commits = [line.split() for line in log.splitlines()]
    before = run("git", "-C", source, "hash-object", "-t", "tree", os.devnull).strip()
    interruptions: Counter[str] = Counter()
    with time_machine.travel(int(commits[0][1])) as clock, mdmem.open_vault(root) as vault:
        vault.init()
        for commit, seconds in commits:
            clock.move_to(int(seconds))
            write_changes(source, before, commit, root)
            before = commit
            if held := [each for each in vault.sync().skipped if each.kind in HELD_KINDS]:
                interruptions[held[0].kind] += 1
                subject = run("git", "-C", source, "log", "-1", "--format=%h %s", commit).strip()
                say(f"{subject}: {len(held)} held, such as {held[0].path} ({held[0].reason})")
                vault.allow([each.path for each in held])
        require(vault.status().notes, "the vault ended with no notes")
    return len(commits), interruptions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories of markdown")
    rows = []
    for source in parser.parse_args().repositories:
        with scratch() as work:
            os.environ.update(MDMEM_DAEMON="0", MDMEM_SEARCH_MODEL="none")
            commits, held = replay(source.resolve(), work / "vault")
        kinds = ", ".join(f"{kind} {count}" for kind, count in held.items())
        rows.append([str(source), f"{commits:,}", str(held.total()), kinds])
    print_table(["Repository", "Commits", "Held", "As"], rows)


if __name__ == "__main__":
    main()
