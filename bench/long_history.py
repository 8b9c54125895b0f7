"""Time sync and history in a vault of 50,000 commits, beside plain git in the same run."""

import os
import subprocess
import time
from statistics import median

from harness import duration, hardware, print_table, run, scratch, timed

import mdmem

COMMITS, NOTES, RUNS = 50_000, 5000, 5


def script() -> bytes:
    parts, start = [], int(time.time()) - COMMITS * 600
    for number in range(COMMITS):
        path = (
            f"global/topic-{number % 100}/note-{number % NOTES}.md"
            if number
            else ".mdmem/config.toml"
        )
        text = f"# Note {number % NOTES}\n\nVersion {number}.\n" if number else "format = 1\n"
        who = f"committer Someone <someone@example.com> {start + number * 600} +0000"
        parts.append(f"commit refs/heads/main\n{who}\ndata <<END\nEdit {path}\nEND\n")
        parts.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    return "".join(parts).encode()


def main() -> None:
    with scratch() as work:
        os.environ["MDMEM_SEARCH_MODEL"] = "none"
        remote, root, note = work / "remote.git", work / "vault", "global/topic-7/note-7.md"
        run("git", "init", "--bare", "--initial-branch=main", remote)
        subprocess.run(["git", "-C", remote, "fast-import", "--quiet"], input=script(), check=True)
        run("git", "-C", remote, "gc", "--quiet")
        # Another each time, since the last few answers are remembered.
        notes = (f"global/topic-{n}/note-{n}.md" for n in range(1, 100))
        with mdmem.open_vault(root) as vault:
            rows = [
                [
                    "Join, and index",
                    duration(timed(lambda: (vault.init(remote=str(remote)), vault.index()))[0]),
                    "",
                ]
            ]

            def changed() -> None:
                (root / "edited.md").write_text(str(time.time()))
                vault.sync()

            def git(*args: str):
                return lambda: run("git", "-C", root, *args)

            for label, ours, theirs in (
                ("Idle sync", vault.sync, git("pull", "--ff-only")),
                ("Sync of one note", changed, None),
                (
                    "The last 20 changes",
                    lambda: vault.history(limit=20),
                    git("log", "-20", "--raw"),
                ),
                (
                    "One note's history",
                    lambda: vault.history(next(notes)),
                    git("log", "--follow", note),
                ),
                ("The trash", vault.trash, git("log", "--diff-filter=D", "--raw")),
                ("Status", vault.status, git("status")),
            ):
                times = (
                    step and median(timed(step)[0] for _ in range(RUNS)) for step in (ours, theirs)
                )
                rows.append([label, *(duration(each) if each else "" for each in times)])
        packed = " ".join(run("git", "-C", root, "count-objects", "-vH").split())
    print(f"{COMMITS:,} commits, {NOTES:,} notes, medians of {RUNS}. {hardware()}. {packed}\n")
    print_table(["Work", "mdmem", "Plain git"], rows)


if __name__ == "__main__":
    main()
