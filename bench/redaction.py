"""How many made-up secrets are removed, and how much ordinary text is touched."""

import argparse
import sys
from pathlib import Path

from mdmem.base.redaction import Redactor
from mdmem.base.secrets import find_secrets

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from secret_samples import FORMS, samples

DRAWS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path, help="a folder of ordinary notes")
    folder, redact = parser.parse_args().vault, Redactor(())
    drawn = [pair for seed in range(DRAWS) for pair in samples(seed)]
    missed = [text for text, secret in drawn if secret in redact(text)]
    print(
        *missed[:20],
        f"{len(FORMS)} formats: {len(missed)} of {len(drawn):,} secrets missed.\n",
        sep="\n",
    )
    texts = [file.read_text("utf-8", "replace") for file in folder.rglob("*.md")]
    touched = [text for text in texts if redact(text) != text]
    for text in touched:
        for start, end, kind in find_secrets(text):
            print(f"{kind}: {text[max(start - 25, 0) : min(end, start + 40)]!r}")
    print(f"{len(touched)} of {len(texts):,} notes changed.")


if __name__ == "__main__":
    main()
