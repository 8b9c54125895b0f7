"""Three clones, a seeded schedule of edits and mishaps, and a check that nothing was lost.

Every edit writes a token that is used nowhere else. A token may leave the vault only if someone
who had it in front of them deleted it.

    python -m bench.simulate --seeds 200
    python -m bench.simulate --seeds 200 --sync rebase
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import yaml

from mdmem import MdmemError
from mdmem.base.git import Git
from mdmem.base.place import find_place
from mdmem.base.settings import load_settings
from mdmem.notes import write
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import run_cycle
from mdmem.sync.enrol import init_vault

TOKEN = re.compile(r"t\d+x")
FAULTS = ("lost an edit", "left a marker", "broke a header", "got stuck", "clones differ")
WEIGHTS = {
    "edit": 34,
    "create": 6,
    "rename": 5,
    "delete": 3,
    "offline": 4,
    "force-push": 2,
    "sync": 22,
    "save during sync": 12,
    "kill during sync": 12,
}
# The step of the cycle that each function belongs to, outermost match last.
STEPS = {
    "pause": "lock",
    "recover": "recover",
    "fetch": "fetch",
    "commit_local_changes": "commit",
    "integrate": "merge",
    "check_out": "apply",
    "rescue_strays": "rescue",
    "_push": "push",
}


def git(folder, *args, check=True):
    done = subprocess.run(["git", "-C", folder, *args], capture_output=True, text=True)
    if check and done.returncode:
        raise MdmemError("git", done.stderr)
    return done.stdout.strip()


class Clone:
    def __init__(self, folder):
        self.root = folder / "notes"
        self.env = {"MDMEM_HOME": str(folder / "state")}
        self.offline = False

    def active(self):
        unplugged = {"GIT_ALLOW_PROTOCOL": "none"} if self.offline else {}
        return mock.patch.dict(os.environ, self.env | unplugged)

    def notes(self):
        return sorted(path for path in self.root.rglob("*.md") if ".git" not in path.parts)

    def contents(self):
        return {path.relative_to(self.root): path.read_text() for path in self.notes()}


def mdmem_sync(clone, moment):
    """`moment` is called before each git command, each swap of a file and each record."""

    def announced(function):
        def call(*args, **options):
            moment()
            return function(*args, **options)

        return call

    seams = [(Git, "run"), (write, "exchange"), (write, "place"), (write.Batch, "_remove")]
    seams += [(write, "write_json"), (write.Batch, "finish"), (Checkout, "remember")]
    with ExitStack() as stack:
        for owner, name in seams:
            stack.enter_context(mock.patch.object(owner, name, announced(getattr(owner, name))))
        place = find_place(clone.root)
        run_cycle(Checkout(place, load_settings(place.home, place.root)))


def rebase_sync(clone, moment):
    """What auto-committing note tools do."""
    if (clone.root / ".git" / "rebase-merge").exists():
        raise MdmemError("paused", "a rebase is in progress")
    for args in ("add -A", "commit -m save", "pull --rebase origin main", "push origin HEAD:main"):
        for _ in range(8):  # So that a moment drawn for mdmem's finer steps falls in this sync too.
            moment()
        git(clone.root, *args.split(), check=not args.startswith("commit"))


class Run:
    def __init__(self, seed, folder, sync):
        self.schedule, self.folder, self.sync = random.Random(seed), folder, sync
        self.remote = folder / "remote.git"
        self.saved, self.deleted = set(), set()
        self.events = Counter()
        git(folder, "init", "--bare", "--initial-branch=main", self.remote)
        self.clones = [Clone(folder / name) for name in "abc"]
        self.clones[0].root.mkdir(parents=True)
        for number in range(4):
            (self.clones[0].root / f"note-{number}.md").write_text(self.new_note(number % 2))
        for clone in self.clones:
            with clone.active():
                init_vault(find_place(clone.root), remote=str(self.remote))

    def token(self):
        self.saved.add(token := f"t{len(self.saved)}x")
        return token

    def new_note(self, with_id):
        name = f"id: n{len(self.saved)}\n" if with_id else ""
        header = f"---\n{name}tags: [{self.token()}]\nstatus: {self.token()}\n---\n"
        lines = "".join(f"- item {self.token()}\n" for _ in range(3))
        return f"{header}\n# Heading\n\n{lines}\n```sh\nrun {self.token()}\n```\n"

    def edited(self, text, dice):
        header, fence, body = text.partition("\n---\n")
        lines, token = body.splitlines(keepends=True), self.token()
        items = [at for at, line in enumerate(lines) if TOKEN.search(line)]
        kind = dice.choice(["append", "code", "insert", "change", "change", "cut", "tag", "key"])
        if kind == "tag" and "tags: [" in header:
            header = header.replace("tags: [", f"tags: [{token}, ", 1)
        elif kind == "key" and "\nstatus: " in header:
            header = re.sub(r"\nstatus: .*", f"\nstatus: {token}", header)
        elif kind in ("insert", "change", "cut") and items:
            at = dice.choice(items)
            lines[at : at + (kind != "insert")] = [] if kind == "cut" else [f"- item {token}\n"]
            lines += [f"- item {token}\n"] if kind == "cut" else []
        else:
            lines.append(f"\n```sh\nrun {token}\n```\n" if kind == "code" else f"\nSaid {token}.\n")
        after = header + fence + "".join(lines)
        self.deleted |= set(TOKEN.findall(text)) - set(TOKEN.findall(after))
        return after

    def edit(self, file, dice):
        text = self.edited(file.read_text(), dice)
        if dice.random() < 0.5:
            file.write_text(text)
        else:
            (temporary := self.folder / "editor-swap").write_text(text)
            temporary.replace(file)

    def try_sync(self, clone, moment=lambda: None):
        try:
            with clone.active():
                self.sync(clone, moment)
        except MdmemError as error:
            return error
        return None

    def at_some_moment(self, dice, action):
        """A callback that runs `action` once: at a moment drawn by number, or within one step."""
        step = dice.choice([None, *STEPS.values(), "apply", "apply"])
        if self.sync is not mdmem_sync:
            step = None
        left = [dice.randrange({None: 32, "apply": 12, "merge": 10, "commit": 8}.get(step, 2))]

        def moment():
            names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
            now = next((STEPS[name] for name in names if name in STEPS), "other")
            left[0] -= step in (None, now)
            if left[0] == -1 and step in (None, now):
                action(now)

        return moment

    def save_during_sync(self, clone, dice):
        if dice.random() < 0.3 and clone.notes():
            # An editor that opened the file before the sync, and writes to it after.
            with open(dice.choice(clone.notes()), "r+") as stream:
                text = stream.read()
                self.try_sync(clone)
                stream.seek(0)
                stream.write(self.edited(text, dice))
                stream.truncate()
            self.events["save after the swap"] += 1
            return

        def save(step):
            for file in clone.notes():
                if dice.random() < 0.5:
                    self.edit(file, dice)
            self.events[f"save during {step}"] += 1

        self.try_sync(clone, self.at_some_moment(dice, save))

    def kill_during_sync(self, clone, dice):
        record = self.folder / "killed"

        def die(step):
            record.write_text(step)
            os.kill(os.getpid(), signal.SIGKILL)

        moment = self.at_some_moment(dice, die)
        if (child := os.fork()) == 0:
            try:
                self.try_sync(clone, moment)
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), "the sync crashed"
        if status:
            self.events[f"kill during {record.read_text()}"] += 1

    def force_push(self, dice):
        """Someone rewinds the remote, amends its last commit, or squashes all of its history."""
        run = partial(git, self.remote)
        commits = run("rev-list", "--first-parent", "main").split()
        older = commits[min(dice.randint(1, 3), len(commits) - 1)]
        kind = dice.choice(["rewind", "amend", "squash"])
        parents = ["-p", older] if kind == "amend" else []
        rewritten = run("commit-tree", "main^{tree}", *parents, "-m", f"{kind} {dice.random()}")
        run("update-ref", "refs/heads/main", older if kind == "rewind" else rewritten)

    def step(self):
        (kind,) = self.schedule.choices(list(WEIGHTS), list(WEIGHTS.values()))
        clone, dice = self.schedule.choice(self.clones), random.Random(self.schedule.random())
        file = dice.choice(clone.notes() or [None])
        name = clone.root / dice.choice(["", "topics/"]) / f"note-{dice.randrange(8)}.md"
        self.events[kind] += 1
        if kind == "edit" and file:
            self.edit(file, dice)
        elif kind in ("create", "rename") and file and not name.exists():
            name.parent.mkdir(exist_ok=True)
            name.write_text(
                self.new_note(dice.random() < 0.5)
            ) if kind == "create" else file.rename(name)
        elif kind == "delete" and file:
            self.deleted |= set(TOKEN.findall(file.read_text()))
            file.unlink()
        elif kind == "offline":
            clone.offline = not clone.offline
        elif kind == "force-push":
            self.force_push(dice)
        elif kind == "sync":
            self.try_sync(clone)
        elif kind == "save during sync":
            self.save_during_sync(clone, dice)
        elif kind == "kill during sync":
            self.kill_during_sync(clone, dice)

    def verdict(self):
        """Reconnect, sync each clone twice, and return each fault with an example."""
        for clone in self.clones:
            clone.offline = False
        errors = [self.try_sync(clone) for clone in self.clones * 2][3:]
        vaults = [clone.contents() for clone in self.clones]
        texts = [text for vault in vaults for text in vault.values()]
        states = {
            git(c.root, "rev-parse", "HEAD") + git(c.root, "status", "-s") for c in self.clones
        }
        examples = (
            sorted(self.saved - self.deleted - set(TOKEN.findall("".join(texts)))),
            [text for text in texts if re.search(r"^(<{7}|={7}|>{7})", text, re.M)],
            [text for text in texts if not has_sound_header(text)],
            [str(error) for error in errors if error],
            [states] if len(states) > 1 or any(vault != vaults[0] for vault in vaults) else [],
        )
        return {fault: found[0] for fault, found in zip(FAULTS, examples, strict=True) if found}


def has_sound_header(text):
    header, fence, _ = text.removeprefix("---\n").partition("\n---\n")
    with suppress(yaml.YAMLError):
        keys = re.findall(r"^\w+:", header, re.M)
        return (
            bool(fence) and isinstance(yaml.safe_load(header), dict) and len(set(keys)) == len(keys)
        )
    return False


def simulate(seed, sync="mdmem", operations=50, keep=None):
    """The faults of one run, and a count of what happened in it."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(keep or temporary).resolve()
        (folder / ".gitconfig").write_text("[user]\nname = Someone\nemail = someone@example.com\n")
        with mock.patch.dict(os.environ, {"HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}):
            run = Run(seed, folder, mdmem_sync if sync == "mdmem" else rebase_sync)
            for _ in range(operations):
                run.step()
            return run.verdict(), run.events


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--operations", type=int, default=50)
    parser.add_argument("--sync", choices=["mdmem", "rebase"], default="mdmem")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", help="an empty folder in which to leave one seed's clones")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.seeds)
    one = partial(simulate, sync=args.sync, operations=args.operations, keep=args.keep)
    faults, events = Counter(), Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for seed, (found, happened) in zip(seeds, pool.map(one, seeds), strict=True):
            faults.update(found.keys())
            events += happened
            if found and args.sync == "mdmem":
                print(f"seed {seed}: {found}", flush=True)
    print(", ".join(f"{name} {count}" for name, count in sorted(events.items())))
    for fault in FAULTS:
        print(f"{fault}: {faults[fault]} of {args.seeds} runs")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
