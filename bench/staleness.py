"""How many notes a repository's history flags as stale, beside what `git blame` says of them.

After each commit, three notes are saved on the code file that it added most to: one on the whole
file, one on the longest run of lines that it added, and one on the function around those.
"""

import argparse
import ast
import os
import re
from collections import Counter
from pathlib import Path

from harness import print_table, require, scratch
from recall import git

import mdmem

KINDS = ("whole file", "lines", "symbol")
MOST_LINES = 20


def ties_of(checkout: Path, commit: str, suffix: str) -> dict[str, tuple[str, str, int, int]]:
    """For each kind: the tie, its file, and its first and last line."""
    counts = re.findall(
        r"(?m)^(\d+)\t\d+\t(.+)",
        git(checkout, "show", "--numstat", "--format=", "--no-renames", commit),
    )
    added = {name: int(n) for n, name in counts if name.endswith(suffix) and int(n)}
    if not added:
        return {}
    name = max(added, key=added.get)
    hunks = re.findall(
        r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@",
        git(checkout, "show", "-U0", "--format=", commit, "--", name),
    )
    start, count = max(((int(s), int(n or 1)) for s, n in hunks), key=lambda hunk: hunk[1])
    text = (checkout / name).read_text("utf-8")
    first = start + max(count - MOST_LINES, 0) // 2
    last = first + min(count, MOST_LINES) - 1
    ties = {"whole file": (name, name, 1, text.count("\n"))}
    ties["lines"] = (f"{name}:{first}-{last}", name, first, last)
    functions = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)]
    names = Counter(each.name for each in functions)
    for each in functions:
        if each.lineno <= last and first <= each.end_lineno and names[each.name] == 1:
            ties["symbol"] = (f"{name}#{each.name}", name, each.lineno, each.end_lineno)
    return ties


def lost_share(checkout: Path, commit: str, name: str, first: int, last: int) -> float:
    """The share of these lines that git cannot trace to the last commit, wherever they moved."""
    options = ("--reverse", "-w", "-M", "-C", "-l", "-s", f"-L{first},{last}")
    head = git(checkout, "rev-parse", "HEAD").strip()
    if commit == head:
        return 0
    blame = git(checkout, "blame", *options, f"{commit}..{head}", "--", name)
    rows = [row for row in blame.splitlines() if re.search(r"\w", row.partition(") ")[2])]
    return sum(not row.startswith(head) for row in rows) / max(len(rows), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a clone of a project in Python")
    parser.add_argument("--at", default="HEAD", help="the last commit")
    parser.add_argument("--commits", type=int, default=49)
    parser.add_argument("--show", action="store_true", help="print the rewritten notes not flagged")
    args = parser.parse_args()
    commits = git(args.repository, "rev-list", "--reverse", f"-{args.commits}", args.at).split()
    with scratch() as work:
        os.environ["MDMEM_SEARCH_MODEL"] = "none"
        checkout = work / "checkout"
        git(work, "clone", "--quiet", "--shared", args.repository.resolve(), checkout)
        vault = mdmem.open_vault(work / "vault", cwd=checkout)
        vault.init(sync="off")
        notes = {}
        for commit in commits:
            git(checkout, "checkout", "--quiet", "--detach", commit)
            for kind, (tie, *lines) in ties_of(checkout, commit, ".py").items():
                path = vault.add(f"{kind} {commit[:7]}", "Text.", files=tie).path
                notes[path] = (kind, commit, *lines)
        require(notes, "no commit changes Python code")
        flagged = {note.path for note in vault.stale()}
        counts = Counter()
        for path, (kind, commit, name, first, last) in notes.items():
            lost = lost_share(checkout, commit, name, first, last)
            facts = {
                "Notes": True,
                "File changed at all": bool(git(checkout, "diff", "--stat", commit, "--", name)),
                "Flagged": path in flagged,
                "Any line lost": lost > 0,
                "Of which flagged": lost > 0 and path in flagged,
                "Half rewritten": lost >= 0.5,
                "Of those, flagged": lost >= 0.5 and path in flagged,
            }
            counts.update((kind, fact) for fact in facts if facts[fact])
            if args.show and lost >= 0.5 and path not in flagged:
                print(kind, commit[:7], f"{name}:{first}-{last}", f"{lost:.2f}", path in flagged)
    print_table(["Tie", *facts], [[k, *(counts[k, fact] for fact in facts)] for k in KINDS])


if __name__ == "__main__":
    main()
