"""Replay a month of heavy use through the hooks' own code, and leave the vault to be read.

Tasks are the titles of real bug reports. What the agent does about them is drawn at random.
"""

import argparse
import json
import os
import random
import time
from collections import Counter
from pathlib import Path

import sets
import time_machine
from harness import print_table, run, scratch

import mdmem
from mdmem.clients.hook import answer, read_report

SESSIONS, DAYS = 600, 30
SMALL_TALK = ("hi", "thanks", "/help", "what time is it")
FOLLOW_UPS = ("yes", "go on", "Add a test for that", "That broke the build, please look again")


def session(draw: random.Random, name: str, folder: Path, task: str, report: str):
    """Its events. One session in five is small talk, and one in ten is cut off."""

    def tool(kind: str, given: dict, output: str = "", *, failed: bool = False) -> dict:
        return {"event": "tool", "tool": kind, "input": given, "output": output, "failed": failed}

    yield {"event": "start"}
    if draw.random() < 0.2:
        yield {"event": "prompt", "text": draw.choice(SMALL_TALK)}
        yield {"event": "turn_end", "text": "Hello! What shall we work on?"}
    else:
        for prompt in (task, *draw.sample(FOLLOW_UPS, draw.randrange(3))):
            yield {"event": "prompt", "text": prompt}
            for _ in range(draw.randrange(2, 12)):
                yield tool("read", {"path": f"src/m{draw.randrange(40)}.py"})
                yield tool("bash", {"command": f"grep -rn {draw.randrange(99)} src | head"})
            for number in draw.sample(range(40), draw.randrange(3)):
                (folder / f"src/m{number}.py").write_text(name + prompt)
                yield tool("edit", {"path": f"src/m{number}.py"})
            if draw.random() < 0.4:
                yield tool("bash", {"command": "pytest -q"}, "1 failed, 80 passed", failed=True)
            yield tool("bash", {"command": "pytest -q"}, "81 passed")
            yield {"event": "turn_end", "text": report[:500] if prompt is task else "That is done."}
        if draw.random() < 0.6:
            run("git", "-C", folder, "commit", "--allow-empty", "-qam", task)
    if draw.random() < 0.9:
        yield {"event": "end"}


def checkouts(work: Path) -> list[Path]:
    """Three repositories, the first with two more worktrees."""
    run("git", "config", "--global", "user.name", "Someone")
    run("git", "config", "--global", "user.email", "someone@example.com")
    for repo in (folders := [work / name for name in ("api", "web", "infra")]):
        (repo / "src").mkdir(parents=True)
        for number in range(40):
            (repo / f"src/m{number}.py").write_text(repo.name)
        run("git", "init", "-b", "main", repo)
        run("git", "-C", repo, "remote", "add", "origin", f"https://example.com/acme/{repo.name}")
        run("git", "-C", repo, "add", ".")
        run("git", "-C", repo, "commit", "-m", "Start")
    for branch in ("retries", "billing"):
        run("git", "-C", folders[0], "worktree", "add", "-b", branch, work / branch)
        folders.append(work / branch)
    return folders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sets")
    parser.add_argument("--work", type=Path, help="keep the vault in this folder")
    args = parser.parse_args()
    draw = random.Random(0)
    reports = draw.sample(list(sets.beir(args.data, "hadoop-bugs").notes.values()), SESSIONS)
    start = time.time() - DAYS * 86400
    with scratch(args.work) as work, time_machine.travel(start) as clock:
        os.environ.update(MDMEM_DAEMON="0", MDMEM_SEARCH_MODEL="none", MDMEM_HOOKS_PATIENCE="99")
        folders, vault = checkouts(work), mdmem.open_vault(work / "vault")
        vault.init()
        for first in range(0, SESSIONS, 3):
            clock.move_to(start + first / SESSIONS * DAYS * 86400)
            running = {}
            for number, folder in enumerate(draw.sample(folders, 3), first):
                title, text = reports[number].title, reports[number].body
                about = {"session": f"s{number}", "cwd": str(folder), "agent": "agent"}
                running[json.dumps(about)] = session(draw, f"s{number}", folder, title, text)
            while running:
                about = draw.choice(list(running))
                if (event := next(running[about], None)) is None:
                    del running[about]
                    continue
                clock.shift(5)
                payload = json.dumps(json.loads(about) | event).encode()
                answer(read_report("generic", payload, "", len(payload)), None)
            vault.capture(end=True)
        kinds = Counter(note.type for note in vault.notes(inactive=True))
        subjects = Counter(each.subject.split()[0] for each in vault.history(limit=10**6))
        print_table(
            ["", "Count"], [*kinds.items(), *((f"Commits: {s}", n) for s, n in subjects.items())]
        )
        print("\n" + mdmem.open_vault(vault.root, cwd=folders[0]).context().text)


if __name__ == "__main__":
    main()
