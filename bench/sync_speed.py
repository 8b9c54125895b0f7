"""Time a sync of a large vault beside plain git, in twin clones with local bare remotes."""

import argparse
import random
import resource
import string
import time
from pathlib import Path
from statistics import median

from harness import duration, hardware, in_turn, print_table, require, run, say, scratch, timed

import mdmem


def git(folder: Path, *args: object) -> str:
    return run("git", "-C", folder, *args).strip()


def cpu_seconds() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)


def path_of(number: int) -> str:
    return f"global/topic-{number % 100}/note-{number}.md"


def make_twins(work: Path, notes: int) -> list[Path]:
    git(work, "config", "--global", "user.name", "Someone")
    git(work, "config", "--global", "user.email", "someone@example.com")
    seed, chance = work / "seed", random.Random(0)
    letters = string.ascii_lowercase
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(5000)]
    for number in range(notes):
        file = seed / path_of(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        body = " ".join(chance.choices(words, k=150))
        file.write_text(f"---\ntitle: Note {number}\n---\n\n{body}\n")
    (seed / ".mdmem").mkdir()
    (seed / ".mdmem" / "config.toml").write_text("format = 1\n")
    git(seed, "init", "--initial-branch=main")
    git(seed, "add", "--all")
    # Packed here and now, or git would pack in the background while the clock runs.
    git(seed, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--message=Add notes")
    git(seed, "gc")
    twins = [work / "with-mdmem", work / "with-git"]
    for twin in twins:
        git(work, "clone", "--bare", seed, f"{twin}.git")
        git(work, "clone", f"{twin}.git", twin)
    # Git reads again every file that is as new as its index, which is not the usual state.
    time.sleep(2)
    for twin in twins:
        git(twin, "status")
    return twins


def plain_sync(folder: Path) -> None:
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Edit a note")
    git(folder, "pull", "--no-rebase")
    git(folder, "push")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000, help="notes to generate (10000)")
    parser.add_argument("--runs", type=int, default=11, help="rounds to take medians of (11)")
    args = parser.parse_args()
    if min(args.notes, args.runs) < 1:
        parser.error("counts must be at least 1")
    with scratch() as work:
        say(f"Generating {args.notes:,} notes")
        ours, theirs = twins = make_twins(work, args.notes)
        idle, changed = [], {ours: [], theirs: []}
        with mdmem.open_vault(ours) as vault:
            vault.init(remote=f"{ours}.git")
            syncs = {ours: vault.sync, theirs: lambda: plain_sync(theirs)}
            for number in range(args.runs + 1):
                path, line = path_of(number % args.notes), f"Edit {number}."
                for twin in in_turn(twins, number):
                    with (twin / path).open("a") as file:
                        print(line, file=file)
                    changed[twin].append(timed(syncs[twin])[0])
                    pushed = git(Path(f"{twin}.git"), "show", f"main:{path}")
                    require(pushed.endswith(line), f"the edit in {twin.name} was not pushed")
            for _ in range(args.runs + 1):
                seconds, report = timed(vault.sync, clock=cpu_seconds)
                moved = report.committed or report.pulled or report.pushed
                require(report.remote and not moved, f"the sync was not idle: {report}")
                idle.append(seconds)
        version = git(work, "--version")
    # The first round of each only warms up.
    cpu, synced, plain = (median(times[1:]) for times in (idle, *changed.values()))
    print(f"{args.notes:,} notes, medians of {args.runs} runs. {hardware()}, {version}.\n")
    wall = [duration(synced), duration(plain), f"{synced / plain:.2f}"]
    print_table(
        ["Sync", "mdmem", "git add --all, commit, pull, push", "mdmem / git"],
        [["Idle, CPU time with children", duration(cpu), "", ""], ["One note, wall time", *wall]],
    )


if __name__ == "__main__":
    main()
