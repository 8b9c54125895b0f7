"""Many people, each with their own vault and daemon, share and edit notes on one team's remote.

It checks that every clone ends with every word that anyone wrote, and times how long a shared
note takes to be found by a teammate's search.
"""

import argparse
import os
import random
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import MDMEM, hardware, home_in, print_table, require, run, say, scratch

from mdmem import MdmemError, Vault
from mdmem.config.dirs import AppDirs
from mdmem.config.location import VaultLocation
from mdmem.daemon.client import Client
from mdmem.projects.caller import Caller

BUSY_NOTE = "acme:global/standup.md"
SETTLE_SECONDS = 600


class Member:
    def __init__(self, folder: Path, remote: Path) -> None:
        self.name = folder.name
        self.env = home_in(folder) | {
            "MDMEM_VAULT": str(folder / "notes"),
            "GIT_AUTHOR_NAME": self.name,
        }
        self.run("init")
        self.run("team", "join", remote)
        self.team = folder / "home/mdmem-teams/acme"
        dirs = AppDirs()
        dirs.state = Path(self.env["MDMEM_HOME"])
        self.vault: Vault = Client(VaultLocation(dirs, folder / "notes")).vault(Caller())

    def run(self, *words: object) -> str:
        return run(MDMEM, *words, **self.env)

    def words(self) -> set[str]:
        return {word for file in self.team.rglob("*.md") for word in file.read_text().split()}

    def head(self) -> str:
        return run("git", "-C", self.team, "rev-parse", "HEAD").strip()


class Trial:
    def __init__(self, members: list[Member], seconds: float, pause: float) -> None:
        self.members, self.pause = members, pause
        self.end = time.monotonic() + seconds
        self.written: list[str] = []
        self.delays: list[float] = []
        self.watchers: list[threading.Thread] = []

    def work(self, member: Member) -> None:
        """Share a note or add a line to the one that everyone edits, at random moments."""
        dice = random.Random(member.name)
        for number in range(10**6):
            time.sleep(max(min(dice.expovariate(1 / self.pause), self.end - time.monotonic()), 0))
            if time.monotonic() >= self.end:
                return
            word = f"{member.name}w{number}x"
            if dice.random() < 1 / 3:
                member.vault.edit(BUSY_NOTE, append=f"- {word}")
            else:
                member.vault.add(f"Finding {word}", f"{word} was found.")
                start = time.monotonic()
                member.run("share", f"Finding {word}", "--yes")
                reader = dice.choice([each for each in self.members if each is not member])
                self.watchers.append(threading.Thread(target=self.find, args=(reader, word, start)))
                self.watchers[-1].start()
            self.written.append(word)

    def find(self, reader: Member, word: str, start: float) -> None:
        while time.monotonic() < self.end + SETTLE_SECONDS:
            try:
                if any(word in hit.title for hit in reader.vault.search(word, source="acme")):
                    self.delays.append(time.monotonic() - start)
                    return
            except MdmemError as error:
                say(f"{reader.name}: {error}")
            time.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--pause", type=float, default=30, help="mean seconds between one's writes")
    args = parser.parse_args()
    with scratch() as work:
        # Twenty copies of the model would measure this machine, and not the remote.
        os.environ["MDMEM_SEARCH_MODEL"] = "none"
        remote = work / "acme.git"
        subprocess.run(["git", "init", "-q", "--bare", "--initial-branch=main", remote], check=True)
        members = [Member(work / "p0", remote)]
        try:
            members[0].run("add", "Standup", "What we did:", "--scope", "team")
            members += [Member(work / f"p{number}", remote) for number in range(1, args.people)]
            trial = Trial(members, args.minutes * 60, args.pause)
            with ThreadPoolExecutor(len(members)) as pool:
                list(pool.map(trial.work, members))
            for watcher in trial.watchers:
                watcher.join()
            while len({each.head() for each in members}) > 1:
                require(
                    time.monotonic() < trial.end + SETTLE_SECONDS, "the clones did not converge"
                )
                time.sleep(2)
            settled = time.monotonic() - trial.end
            lost = {word for each in members for word in set(trial.written) - each.words()}
            unsafe = [each.name for each in members if not each.vault.teams()[0].sync.safe]
            commits = run("git", "-C", remote, "rev-list", "--count", "main").strip()
        finally:
            for each in members:
                each.run("daemon", "stop")
    require(len(trial.delays) == len(trial.watchers), "a shared note was never found")
    p95 = statistics.quantiles(trial.delays, n=20)[-1]
    print(hardware(), end="\n\n")
    print_table(
        [
            "People",
            "Writes",
            "Commits",
            "Lost",
            "Not safe",
            "Converged after",
            "Share to found, median",
            "p95",
        ],
        [
            [
                args.people,
                len(trial.written),
                commits,
                len(lost),
                len(unsafe),
                f"{settled:.0f} s",
                f"{statistics.median(trial.delays):.0f} s",
                f"{p95:.0f} s",
            ]
        ],
    )
    require(not lost and not unsafe, f"lost {sorted(lost)}; not safe: {unsafe}")


if __name__ == "__main__":
    main()
