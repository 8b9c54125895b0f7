"""Time tool hooks beside `python -c pass`, with many notes and a long history of code."""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles

from harness import MDMEM, duration, hardware, hook, print_table, require, run, say, scratch, timed
from recall import commits_of, git, start_project, write_sessions

ERROR = "KeyError: 'tenant_id'"
SESSIONS = 2000


def fill(folder: Path, source: Path, count: int) -> None:
    """Copy real notes until there are `count`."""
    files = sorted(source.rglob("*.md"))
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.md").write_bytes(files[number % len(files)].read_bytes())


def steps_in(checkout: Path, edited: list[str]) -> dict:
    """Each step takes the number of its round, and returns what the agent was told."""
    dice = random.Random(0)

    def tool(session: str, name: str, given: dict, **fields: object) -> str:
        event = "PostToolUseFailure" if "error" in fields else "PostToolUse"
        return hook(checkout, session, event, tool_name=name, tool_input=given, **fields)

    def python(number: int) -> str:
        subprocess.run([sys.executable, "-c", "pass"], input=b"", capture_output=True)
        return ""

    def read(number: int) -> str:
        file = checkout / dice.choice(edited)
        first = dice.randint(1, max(file.read_bytes().count(b"\n") - 40, 1))
        lines = {"offset": first, "limit": 40} if number % 4 else {}
        return tool(f"r{number}", "Read", {"file_path": str(file), **lines})

    make = {"command": "make"}
    return {
        "python -c pass": python,
        "A command that succeeds": lambda n: tool("s", "Bash", make, tool_response={"stdout": ""}),
        "A read of a file with no notes": lambda n: tool("s", "Read", {"file_path": "new.txt"}),
        "A read of code with a past": read,
        "A failure with a known fix": lambda n: tool(f"f{n}", "Bash", make, error=ERROR),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a clone, which is only read")
    parser.add_argument("vault", type=Path, help="a folder of notes, which is only read")
    parser.add_argument("--at", default="HEAD", help="the last commit")
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=200)
    args = parser.parse_args()
    past = commits_of(args.repository, args.at, 4500)[:SESSIONS]
    with scratch() as work:
        checkout, project = start_project(work, args.repository, args.at)
        write_sessions(project / "sessions", past)
        fill(work / "vault" / "global", args.vault, args.notes - SESSIONS)
        (project / "tenants.md").write_text(f"On `{ERROR}`, log in first.")
        (checkout / "new.txt").write_text("".join(f"Line {n} of a new file\n" for n in range(100)))
        present = set(git(checkout, "ls-files").split("\n"))
        # Files are drawn as often as sessions edited them, so the busiest come most.
        edited = [name for commit in past for name in commit.files[:5] if name in present]
        os.environ["MDMEM_SEARCH_MODEL"] = "none"  # No tool hook uses the model.
        times: dict[tuple[str, bool], list[float]] = {}
        try:
            say("Indexing, and reading the commits")
            run(MDMEM, "index")
            run(MDMEM, "daemon", "start")
            reading, _ = timed(run, MDMEM, "--cwd", checkout, "why", edited[0])
            time.sleep(5)
            steps = steps_in(checkout, edited)
            for number in range(args.rounds):
                for label, step in steps.items():
                    seconds, told = timed(step, number)
                    times.setdefault((label, bool(told)), []).append(seconds)
        finally:
            run(MDMEM, "daemon", "stop")
        require(not Path(os.environ["MDMEM_HOME"], "hooks.log").exists(), "a hook failed")
    base = median(times.pop(("python -c pass", False)))
    rows = []
    for (label, told), each in times.items():
        middle, high = median(each), quantiles(each * 2, n=20)[-1]
        ratios = [f"{seconds / base:.1f}" for seconds in (middle, high)]
        rows.append([label, "yes" if told else "no", len(each), duration(middle), *ratios])
    print(f"python -c pass: {duration(base)}. Reading the commits once: {duration(reading)}.")
    print(f"{hardware()}.\n")
    print_table(["Tool call", "Recalls", "Runs", "Median", "Ratio", "Ratio at p95"], rows)


if __name__ == "__main__":
    main()
