"""How many secrets redaction removes, and how many lines of real repositories it changes."""

import argparse
import random
import re
import string
import subprocess
import tarfile
import uuid
from difflib import SequenceMatcher
from pathlib import Path

from mdmem.privacy.redaction import Redactor

ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "b64": string.ascii_letters + string.digits + "+/",
    "digits": string.digits,
}
# A secret counts as removed only if no piece of this length is left of it.
PIECE = 6


def samples(file: Path):
    """Yield each sample's text and its secret, which the file marks with ⟦ and ⟧."""
    dice = random.Random(0)

    def drawn(match: re.Match[str]) -> str:
        if not match[1]:
            return str(uuid.UUID(int=dice.getrandbits(128)))
        return "".join(dice.choices(ALPHABETS[match[1]], k=int(match[2])))

    generator = rf"\{{\{{(?:({'|'.join(ALPHABETS)}):(\d+)|uuid)\}}\}}"
    for sample in re.split(r"(?m)^----\n", re.sub(generator, drawn, file.read_text())):
        if marked := re.search("⟦(.*)⟧", sample, re.S):
            yield sample[: marked.start()], marked[1], sample[marked.end() :]


def is_removed(before: str, secret: str, after: str) -> bool:
    left, size = Redactor(())(before + secret + after), min(PIECE, len(secret))
    pieces = {secret[at : at + size] for at in range(len(secret) - size + 1)}
    return all(left.count(each) <= before.count(each) + after.count(each) for each in pieces)


def texts_in(repository: Path):
    """Yield the name and the text of each file at a repository's head that is UTF-8."""
    command = ["git", "-C", repository, "archive", "HEAD"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as git,
        tarfile.open(fileobj=git.stdout, mode="r|") as archive,
    ):
        for member in filter(tarfile.TarInfo.isfile, archive):
            data = archive.extractfile(member).read()
            if b"\0" not in data and (text := data.decode(errors="ignore")).encode() == data:
                yield member.name, text


def changed_lines(text: str) -> list[str]:
    if (redacted := Redactor(())(text)) == text:
        return []
    old, new = text.splitlines(), redacted.splitlines()
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [line for kind, start, end, *_ in edits if kind != "equal" for line in old[start:end]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, help="git repositories")
    parser.add_argument("--samples", type=Path, default=Path(__file__).with_name("secrets.txt"))
    parser.add_argument("--show", action="store_true", help="print what is missed or changed")
    args = parser.parse_args()
    every = list(samples(args.samples))
    missed = [sample for sample in every if not is_removed(*sample)]
    for before, secret, after in missed if args.show else ():
        print(f"{before}⟦{secret}⟧{after}".strip(), end="\n\n")
    print(f"{len(every) - len(missed)} of {len(every)} secrets removed.")
    for repository in args.repositories:
        lines = changed = 0
        for name, text in texts_in(repository):
            lines += len(text.splitlines())
            for line in changed_lines(text):
                changed += 1
                if args.show:
                    print(f"{name}: {line.strip()[:140]}")
        print(f"{repository}: {changed:,} of {lines:,} lines changed ({changed / lines:.3%}).")


if __name__ == "__main__":
    main()
