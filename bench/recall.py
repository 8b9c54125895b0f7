"""How often an agent is told of the earlier work that its task turns on, in a real history.

A task is a commit whose message cites an earlier one. The earlier commits become session notes
without any commit id, and each task is replayed through the real hooks.
"""

import argparse
import json
import os
import random
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from harness import MDMEM, hook, print_table, require, run, say, scratch

from mdmem.notes.names import new_id
from mdmem.notes.note import tokens_in

HASH = re.compile(r"\b[0-9a-f]{7,40}\b")
TRAILER = re.compile(r"(?im)^(?:[a-z]+(?:-[a-z]+)+|ref|bug|link|cc): .*|^(?:closes|fixes):? \S+$")
MOST_FILES, MOST_HUNKS, AROUND = 3, 6, 20


class Commit(NamedTuple):
    id: str
    time: int
    subject: str
    body: str
    files: list[str]


class Hunk(NamedTuple):
    file: str
    start: int
    old: list[str]
    new: list[str]


def git(repository: Path, *args: object) -> str:
    command = ["git", "-C", repository, *map(str, args)]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def commits_of(repository: Path, head: str, count: int) -> list[Commit]:
    """The last commits that are no merges, oldest first."""
    shape = "--format=%x00%H%x01%at%x01%s%x01%b%x01"
    log = git(
        repository, "log", "--no-merges", "--topo-order", f"-{count}", "--name-only", shape, head
    )
    fields = (entry.split("\x01") for entry in log.split("\0")[1:])
    return [Commit(c, int(t), s, b, f.strip().splitlines()) for c, t, s, b, f in fields][::-1]


def tasks_in(later: list[Commit], past: list[Commit]) -> list[tuple[Commit, set[str]]]:
    by_prefix = {commit.id[:7]: commit.id for commit in past}
    tasks = []
    for commit in later:
        words = HASH.findall(f"{commit.subject}\n{commit.body}")
        cited = {by_prefix[w[:7]] for w in words if by_prefix.get(w[:7], "").startswith(w)}
        if cited and len(commit.files) <= MOST_FILES and not commit.subject.startswith("Revert"):
            tasks.append((commit, cited))
    return tasks


def bare(text: str) -> str:
    return HASH.sub("", TRAILER.sub("", text)).strip()


def write_sessions(folder: Path, past: list[Commit]) -> dict[str, str]:
    """Returns the id of each commit's note."""
    dice = random.Random(0)
    folder.mkdir()
    ids = {}
    for number, commit in enumerate(past):
        ids[commit.id] = new_id()
        ended = datetime.fromtimestamp(commit.time - dice.randint(30, 900), UTC)
        header = {"id": ids[commit.id], "title": bare(commit.subject), "type": "session"}
        header |= dict.fromkeys(("created", "updated"), f"{ended:%Y-%m-%dT%H:%M:%SZ}")
        header |= {"session": f"s{number}", "files": commit.files[:50], "agent": "bench"}
        keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items())
        text = f"---\n{keys}---\n\n## {ended:%H:%M} {bare(commit.subject)}\n\n{bare(commit.body)}\n"
        (folder / f"{number}.md").write_text(text, "utf-8")
    return ids


def hunks_of(repository: Path, commit: Commit) -> list[Hunk]:
    hunks = []
    patch = git(repository, "show", "--format=", "-U0", "--no-renames", commit.id)
    for part in re.split(r"(?m)^diff --git ", patch)[1:]:
        if not (name := re.search(r"(?m)^--- a/(.+)", part)):
            continue
        pieces = re.split(r"(?m)^@@ -(\d+)(?:,\d+)? .*\n", part)
        for start, text in zip(pieces[1::2], pieces[2::2], strict=True):
            old, new = ([x[1:] for x in text.split("\n") if x[:1] == sign] for sign in "-+")
            hunks.append(Hunk(name[1], int(start) + (not old), old, new))
    return hunks[:MOST_HUNKS]


def replay(checkout: Path, task: Commit) -> str:
    """Returns all that the agent was told."""

    def tool(name: str, **given: object) -> str:
        return hook(checkout, task.id, "PostToolUse", tool_name=name, tool_input=given)

    told = [hook(checkout, task.id, "UserPromptSubmit", prompt=bare(task.subject))]
    shifts: dict[str, int] = {}
    for hunk in hunks_of(checkout, task):
        file = checkout / hunk.file
        start = hunk.start + shifts.get(hunk.file, 0) - 1
        first = max(start - AROUND, 0)
        count = start + len(hunk.old) + AROUND - first
        told.append(tool("Read", file_path=str(file), offset=first + 1, limit=count))
        lines = file.read_bytes().decode(errors="replace").split("\n")
        # An agent quotes a line on each side, so that its edit fits one place.
        before, after = lines[max(start - 1, 0) : start], lines[start + len(hunk.old) :][:1]
        lines[start : start + len(hunk.old)] = hunk.new
        file.write_bytes("\n".join(lines).encode())
        shifts[hunk.file] = shifts.get(hunk.file, 0) + len(hunk.new) - len(hunk.old)
        old, new = ("\n".join(before + each + after) for each in (hunk.old, hunk.new))
        told.append(tool("Edit", file_path=str(file), old_string=old, new_string=new))
    return "\n".join(filter(None, told))


def newest_on_files(past: list[Commit], files: list[str], most: int) -> set[str]:
    """The baseline: each file's newest notes, as file hooks of other tools list them."""
    on_file = ([c.id for c in past if name in c.files[:50]][-most:] for name in files)
    return {each for ids in on_file for each in ids}


def start_project(work: Path, source: Path, at: str) -> tuple[Path, Path]:
    """Returns a checkout of `source`, and the folder of its project in a new vault."""
    checkout = work / "checkout"
    git(work, "clone", "--quiet", "--shared", "--no-checkout", source.resolve(), checkout)
    git(checkout, "remote", "set-url", "origin", "https://example.com/bench/project")
    git(checkout, "checkout", "--quiet", "--detach", at)
    os.environ["MDMEM_VAULT"] = str(work / "vault")
    run(MDMEM, "init", work / "vault", "--sync", "off", MDMEM_DAEMON="0")
    run(MDMEM, "--cwd", checkout, "project", "link", MDMEM_DAEMON="0")
    return checkout, next((work / "vault" / "projects").iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a clone, which is only read")
    parser.add_argument("--at", default="HEAD", help="the last commit")
    parser.add_argument("--commits", type=int, default=4500)
    parser.add_argument("--past", type=int, default=2000)
    parser.add_argument("--show", action="store_true", help="print the tasks that were missed")
    args = parser.parse_args()
    commits = commits_of(args.repository, args.at, args.commits)
    past = commits[: args.past]
    tasks = tasks_in(commits[args.past :], past)
    require(bool(tasks), "no later commit cites an earlier one")
    rows = {"mdmem": [], "Each file's 5 newest notes": [], "Each file's 15 newest notes": []}
    tokens = []
    with scratch() as work:
        checkout, project = start_project(work, args.repository, past[-1].id)
        ids = write_sessions(project / "sessions", past)
        # A replayed task must not become the past of the next one.
        os.environ |= {"MDMEM_CAPTURE_ENABLED": "false", "MDMEM_HOOKS_PATIENCE": "60"}
        say("Indexing")
        run(MDMEM, "index")
        try:
            run(MDMEM, "daemon", "start", MDMEM_DAEMON="1")
            os.environ["MDMEM_DAEMON"] = "1"
            for task, cited in tasks:
                git(checkout, "checkout", "--quiet", "--force", "--detach", f"{task.id}^")
                # Months of commits lie between two tasks, and a daemon reads them as they come.
                run(MDMEM, "--cwd", checkout, "why", git(checkout, "ls-files").split("\n")[0])
                told = replay(checkout, task)
                named = set(re.findall(r"(?m)^- `(\w+)`", told))
                is_told = any(ids[each] in named for each in cited)
                rows["mdmem"].append((is_told, len(named)))
                tokens.append(tokens_in(told.encode()))
                files = list(dict.fromkeys(hunk.file for hunk in hunks_of(checkout, task)))
                for label, most in zip(list(rows)[1:], (5, 15), strict=True):
                    listed = newest_on_files(past, files, most)
                    rows[label].append((bool(listed & cited), len(listed)))
                if args.show and not is_told:
                    print(task.id[:10], task.subject, "cites", *(each[:10] for each in cited))
        finally:
            run(MDMEM, "daemon", "stop")
    print(f"{len(tasks)} tasks. mdmem injected {mean(tokens):.0f} tokens a task.\n")
    table = [
        [label, f"{mean(t for t, _ in each):.2f}", f"{mean(n for _, n in each):.1f}"]
        for label, each in rows.items()
    ]
    print_table(["", "Told of the work", "Notes a task"], table)


if __name__ == "__main__":
    main()
