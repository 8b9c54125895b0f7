"""Twenty MCP clients, an editor, hooks and a second machine, at once and for a long time."""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
from harness import MDMEM, print_table, require, scratch
from mcp_client import Connection

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from machines import Machine, git

CLIENTS, SAMPLES = 20, 10
# What the last fifth may exceed the second by. A sync or a request in flight moves each a little.
SLACK = {"Daemon's MB": 25, "Descriptors": 10, "Threads": 10, "Children": 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds, written, rows = parser.parse_args().minutes * 60, [], []

    def keep_doing(work: Callable[[str], object], pause: float) -> None:
        """Each write holds a word that is used nowhere else."""
        while time.monotonic() < end:
            work(word := f"w{os.urandom(6).hex()}")
            written.append(word)
            time.sleep(random.uniform(0, 2 * pause))

    def agent(client: Connection, word: str) -> None:
        if random.random() < 0.5:
            client.call("memory_edit", ref="Shared", append=f"- {word}")
        else:
            client.call("memory_save", title=word, text=f"About {word}.")
        found = client.call("memory_search", query=word)
        require(word in found, f"{word} is not found at once:\n{found}")
        client.call("memory_context")

    def editor(machine: Machine, word: str) -> None:
        with open(machine.root / f"diary-{machine.home.parent.name}-{word[1]}.md", "a") as file:
            file.write(f"{word}\n\n")

    def session(word: str) -> None:
        prompt = f"Please look into {word} for me"
        for event in ("start", "prompt", "tool", "turn_end", "end"):
            about = {
                "session": word,
                "cwd": str(repo),
                "tool": "shell",
                "input": {"command": "make"},
            }
            here.hook("generic", about | {"event": event, "text": prompt})

    with scratch() as work, ExitStack() as stack:
        os.environ.update(MDMEM_DAEMON="1", MDMEM_SYNC_INTERVAL="10")
        git(work, "init", "--bare", "--initial-branch=main", "remote.git")
        here, there = machines = [Machine(work / name) for name in ("here", "there")]
        for each in machines:
            each.run("init", "--remote", work / "remote.git")
            stack.callback(each.run, "daemon", "stop")
        repo = here.repository("api", "https://example.com/acme/api")
        here.run("add", "Shared", "- first")
        daemon = psutil.Process(here.json("daemon", "start")["pid"])
        there.run("daemon", "start")
        clients = [
            stack.enter_context(Connection(MDMEM, "mcp", cwd=repo, **here.env))
            for _ in range(CLIENTS)
        ]
        jobs = [(partial(agent, client), 20) for client in clients]
        jobs += [(session, 15), *((partial(editor, each), 4) for each in machines)]
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(keep_doing, *job) for job in jobs]
            for sample in range(1, SAMPLES + 1):
                time.sleep(seconds / SAMPLES)
                state = (daemon.memory_info().rss // 2**20, daemon.num_fds(), daemon.num_threads())
                rows.append(
                    [
                        f"{seconds * sample / SAMPLES / 60:.0f}",
                        len(written),
                        *state,
                        len(daemon.children()),
                    ]
                )
        print_table(["Minute", "Writes", *SLACK], rows)
        for job in running:
            job.result()
        for each in (here, there, here):
            each.run("sync")
        for each in machines:
            text = b"".join(each.files().values()).decode()
            require(all(word in text for word in written), "a write was lost")
            logs = each.home.parent.glob("state/**/*.log")
            faults = subprocess.run(
                ["grep", "-hE", "Traceback|not syncing|cannot|generic", *logs], capture_output=True
            )
            require(
                not faults.stdout and not each.json("conflicts")["conflicts"],
                faults.stdout or "a conflict",
            )
    for column, (name, slack) in enumerate(SLACK.items(), 2):
        early, late = (min(row[column] for row in part) for part in (rows[2:4], rows[-2:]))
        require(late <= early + slack, f"{name} grew from {early} to {late}")
    print(f"\nAll {len(written):,} writes are on both machines, with no error and no conflict.")


if __name__ == "__main__":
    main()
