"""Save a file on one machine, and find it on another by its meaning, with no sync command."""

import os
import shlex
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from machines import CHECKOUT, Machine, eventually, git

from mdmem.projects.caller import AGENT_VARIABLES

PATH = "global/car.md"
NOTE = (
    "# Car would not start\n\nThe battery was flat after a freezing night. Jump leads fixed it.\n"
)
PARAPHRASE = "vehicle trouble during cold weather"
KEYWORDS = "flat battery"


def say(text):
    print(f"\n# {text}", flush=True)


def prompt(machine, command):
    print(f"{machine.home.parent.name}$ {command}", flush=True)


def show(machine, *args):
    prompt(machine, shlex.join(["mdmem", *args]))
    done = machine.run(*args)
    print(done.stdout + done.stderr, end="", flush=True)
    return done.stdout


def isolate():
    cache = Path(os.environ.get("MDMEM_MODEL_CACHE") or CHECKOUT / ".venv" / "models")
    for name in list(os.environ):
        if name.startswith(("MDMEM_", "XDG_", "GIT_", *AGENT_VARIABLES)):
            del os.environ[name]
    os.environ["MDMEM_MODEL_CACHE"] = str(cache.expanduser().resolve())
    # No daemon starts on demand before the story has started it.
    os.environ.update(MDMEM_SYNC_INTERVAL="2", MDMEM_DAEMON="0", GIT_CONFIG_NOSYSTEM="1")


def make_remote(folder):
    seed = Machine(folder / "seed")
    shutil.copytree(CHECKOUT / "vault", seed.root)
    seed.git("init", "--initial-branch=main")
    seed.git("add", "--all")
    seed.git("commit", "--message=Add the example notes")
    with seed.active():
        git(folder, "clone", "--bare", str(seed.root), "remote.git")
    return folder / "remote.git"


def tell(folder, cleanup):
    remote = make_remote(folder)
    laptop, desktop = machines = Machine(folder / "laptop"), Machine(folder / "desktop")
    say("Two machines clone the example vault from a bare git remote.")
    for machine in machines:
        show(machine, "init", str(machine.root), "--remote", str(remote))

    say("The first index downloads the 23 MB model, unless it is cached.")
    show(desktop, "index")
    has_model = not desktop.json("status")["pending"]
    if not has_model:
        say("The model could not be downloaded, so this demo searches by keyword only.")
        os.environ["MDMEM_SEARCH_MODEL"] = "none"

    say("Each starts its daemon. Here they sync every 2 seconds.")
    for machine in machines:
        machine.env["MDMEM_DAEMON"] = "1"
        cleanup.callback(machine.close)
        show(machine, "daemon", "start")

    say(f"On the laptop, {PATH} is saved as any editor would save it.")
    laptop.write(PATH, NOTE)
    prompt(laptop, f"cat {PATH}")
    print(laptop.read(PATH), end="")

    say("No sync command is run. Waiting for the desktop to have it...")
    notes = len(list(laptop.root.glob("global/*.md")))
    eventually(lambda: (now := desktop.json("status"))["notes"] == notes and not now["pending"])
    show(desktop, "history", PATH)

    if has_model:
        say("This question shares no word with the note, so keywords miss it...")
        assert PATH not in show(desktop, "search", PARAPHRASE, "--mode", "keyword")
        say("...and the default search finds it by its meaning.")
    else:
        say("The desktop finds it by its words.")
    assert PATH in show(desktop, "search", PARAPHRASE if has_model else KEYWORDS, "-n", "1")


def main():
    sys.stdout.reconfigure(encoding="utf-8")
    isolate()
    # The daemons are detached, so they would outlive a demo that was simply terminated.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="mdmem-demo-") as folder, ExitStack() as cleanup:
        tell(Path(folder), cleanup)
    say("Both daemons are stopped, and the temporary folder is removed.")


if __name__ == "__main__":
    main()
