"""Time what an agent waits for, on a vault of 10,000 notes."""

import argparse
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import MDMEM, hardware, lend_vectors, print_table, require, run, say, scratch, timed
from speed import Bench, copy_vault, draw_queries

NOTES = 10_000


def fill(source: Path, work: Path) -> Path:
    """Copies of the notes, all where a briefing must rank them: global, then in the project."""
    repo, vault = work / "api", work / "vault"
    run("git", "init", repo)
    run("git", "-C", repo, "remote", "add", "origin", "https://example.com/acme/api")
    copy_vault(source, vault / "global")
    while len(list(vault.rglob("*.md"))) < NOTES:
        copy_vault(source, vault / "api" / os.urandom(2).hex())
    (vault / "api").mkdir(exist_ok=True)
    (vault / "api/project.md").write_text(
        "---\ntype: project\nrepos: [example.com/acme/api]\n---\n"
    )
    return repo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path, help="a folder of notes, which is only read")
    parser.add_argument("--qmd", required=True, help="the qmd program; Node must be on PATH")
    parser.add_argument("--runs", type=int, default=21, help="rounds of each (21)")
    args = parser.parse_args()
    if not (qmd := shutil.which(args.qmd)) or not any(args.vault.rglob("*.md")):
        parser.error("give a folder of notes and a program that runs")
    with scratch() as work:
        repo = fill(args.vault, work)
        bench = Bench(work, work / "vault", os.path.abspath(qmd))
        lend_vectors(bench.vault)
        bench.mdmem("init")
        say("Indexing, which is not timed")
        report = bench.mdmem("index")[1]
        require(not report["pending"], "; ".join(report["warnings"]))
        bench.qmd("collection", "add", bench.vault, "--name", "v")
        asked = draw_queries(bench.vault, bench.mdmem("ls", "global")[1]["notes"], args.runs + 1)

        def searched(number: int) -> float:
            seconds, output = bench.qmd("search", asked[number]["title"], "--json", "-n", 10)
            require(json.loads(output), "qmd found nothing")
            return seconds

        def briefed(number: int) -> float:
            seconds, briefing = bench.mdmem("--cwd", repo, "context", daemon=True)
            require(
                briefing["project"] and briefing["left_out"] > NOTES * 0.9, "it ranked few notes"
            )
            return seconds

        def hook(event: dict) -> tuple[float, dict]:
            payload = json.dumps(event | {"cwd": str(repo)}).encode()
            command = (MDMEM, "--vault", bench.vault, "hook", "claude-code")
            seconds, done = timed(subprocess.run, command, input=payload, capture_output=True)
            return seconds, json.loads(done.stdout)

        def recalled(number: int) -> float:
            prompt = {"session_id": f"s{number}", "prompt": asked[number]["title"]}
            seconds, reply = hook({"hook_event_name": "UserPromptSubmit", **prompt})
            answered.append(bool(reply))
            return seconds

        answered: list[bool] = []
        try:
            bench.mdmem("daemon", "start", daemon=True)
            time.sleep(6)  # It loads the model, and the MCP server.
            bench.compare("`context`, beside qmd", args.runs, briefed, searched)
            bench.compare("Recall hook, beside qmd", args.runs, recalled, searched)
            require(sum(answered) > len(answered) / 2, "recall was mostly silent")
        finally:
            bench.mdmem("daemon", "stop", daemon=True)
    print(f"{report['notes']:,} notes, daemon warm. Medians of wall time. {hardware()}.\n")
    print_table(["From the shell", "Runs", "mdmem", "Beside", "Ratio"], bench.rows)


if __name__ == "__main__":
    main()
