"""The judge. It knows what people typed, and reads only the disks, the remote and `status`.

Every edit writes a token that is used nowhere else. A token may leave the vault only if someone
who had it in front of them deleted it on purpose.
"""

import re
from collections import defaultdict

import yaml

from .machines import blob_id

TOKEN = re.compile(r"t\d+x")
FAULTS = (
    "lost an edit",
    "spread an accident",
    "published a secret",
    "said safe falsely",
    "left a file unnamed",
    "held ordinary work",
    "left a marker",
    "broke a header",
    "got stuck",
    "clones differ",
)


def tokens_in(*texts):
    return set(TOKEN.findall("\n".join(texts)))


class Oracle:
    def __init__(self, remote, *, careful):
        self.remote, self.careful = remote, careful
        self.typed, self.deleted = set(), set()
        self.secrets = set()
        """The texts that no branch of the remote may lead to."""
        self.local = set()
        """The files and folders that people mean to keep on one machine."""
        self.seen = defaultdict(set)
        """The tokens that each clone's disk has had."""
        self.out_of_touch = set()
        """The clones that have not synced since the remote's history was rewritten."""
        self.faults = {}

    def token(self):
        self.typed.add(token := f"t{len(self.typed)}x")
        return token

    def edited(self, before, after):
        self.deleted |= tokens_in(before) - tokens_in(after)

    def report(self, fault, example):
        assert fault in FAULTS
        if example:
            self.faults.setdefault(fault, str(example)[:300])

    def check_remote(self):
        if self.secrets:
            history = self.remote.history()
            self.report("published a secret", [each for each in self.secrets if each in history])

    def check_not_spread(self, before):
        """Check that the remote still has what it had `before` an accident on one machine."""
        gone = before - self.deleted - tokens_in(self.remote.text())
        self.report("spread an accident", sorted(gone))

    def check_status(self, clone, status, *, just_synced):
        """Check that each file is on the remote or is named, and that `safe` is true."""
        files = clone.files()
        self.seen[clone] |= tokens_in(*files.values())
        if just_synced:
            self.out_of_touch.discard(clone)
        if self.careful and (status["skipped"] or status.get("arrived")):
            self.report("held ordinary work", status["summary"])
        if clone in self.out_of_touch:
            return
        pushed = set(self.remote.objects())
        only_here = [path for path, text in files.items() if blob_id(text) not in pushed]
        if status["safe"]:
            self.report("said safe falsely", _not_among(only_here, self.local))
            if just_synced:
                here = {(path, blob_id(text)) for path, text in files.items()}
                different = sorted({path for path, _ in here ^ self.remote.files().items()})
                self.report("said safe falsely", _not_among(different, self.local))
                missing = self.seen[clone] - self.deleted - tokens_in(self.remote.text())
                self.report("said safe falsely", sorted(missing))
        elif "waiting" in status:
            listed = (*status["local"], *status["skipped"])
            paths = [*status["waiting"], *(each["path"] for each in listed)]
            named = [path.removeprefix("acme:") for path in paths]
            self.report("left a file unnamed", _not_among(only_here, named))

    def check_end(self, clones):
        """Check the clones, once everyone has done what `status` told them and has synced."""
        vaults = [clone.files() for clone in clones]
        notes = [text for files in vaults for path, text in files.items() if path.endswith(".md")]
        for text in (self.remote.text(), *("\n".join(files.values()) for files in vaults)):
            self.report("lost an edit", sorted(self.typed - self.deleted - tokens_in(text)))
        self.report("left a marker", [t for t in notes if re.search(r"^([<=>])\1{6}", t, re.M)])
        self.report("broke a header", [text for text in notes if not _has_sound_header(text)])
        different = set(vaults[0].items()) ^ set(vaults[1].items())
        different |= set(vaults[0].items()) ^ set(vaults[2].items())
        self.report("clones differ", sorted({path for path, _ in different}))
        self.check_remote()


def _not_among(paths, named):
    folders = tuple(name for name in named if name.endswith("/"))
    return [path for path in paths if path not in named and not path.startswith(folders)]


def _has_sound_header(text):
    header, fence, _ = text.removeprefix("---\n").partition("\n---\n")
    try:
        values = yaml.safe_load(header)
    except yaml.YAMLError:
        return False
    keys = re.findall(r"^\w+:", header, re.M)
    return bool(fence) and isinstance(values, dict) and len(set(keys)) == len(keys)
