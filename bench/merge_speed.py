"""Time the merge of notes of several shapes, each at sizes ten times apart, up to 5 MB."""

import random
import sys
import time
from collections.abc import Callable

from harness import duration, hardware, print_table, require, timed

from mdmem.merge.files import merge_file

LARGEST_BYTES = 5_000_000
MOST_GROWTH = 15
APPENDED = "Appended on the other side.\n"
Versions = tuple[str | None, str, str]


def paragraphs(count: int) -> list[str]:
    return [f"Paragraph {n:06} says a few ordinary things about cats.\n\n" for n in range(count)]


def replaced(count: int) -> Versions:
    base = "".join(paragraphs(count))
    return base, base.replace("cats", "dogs"), base + APPENDED


def scattered(count: int) -> Versions:
    base = paragraphs(count)
    a = [text.upper() if n % 7 == 0 else text for n, text in enumerate(base)]
    b = [text.title() if n % 11 == 0 else text for n, text in enumerate(base)]
    return "".join(base), "".join(a), "".join(b) + APPENDED


def shuffled(count: int) -> Versions:
    base = paragraphs(count)
    return "".join(base), "".join(random.Random(0).sample(base, count)), "".join(base) + APPENDED


def repeated(count: int) -> Versions:
    dice = random.Random(0)
    lines = [f"- [ ] One of a few tasks that come up again and again, {n}\n" for n in range(5)]
    base, a = ("".join(dice.choices(lines, k=count)) for _ in range(2))
    return base, a, base + APPENDED


def unrelated(count: int) -> Versions:
    _, a, b = replaced(count)
    return None, a, b


SHAPES: dict[str, Callable[[int], Versions]] = {
    "A word replaced in every paragraph": replaced,
    "Scattered edits on both sides": scattered,
    "Every paragraph moved": shuffled,
    "Five lines repeated, in a new order": repeated,
    "No common past": unrelated,
}


def seconds_to_merge(versions: Versions, runs: int) -> float:
    base, a, b = (text and text.encode() for text in versions)
    results = [timed(merge_file, "a.md", base, a, b, clock=time.process_time) for _ in range(runs)]
    require(APPENDED.encode() in results[0][1].data, "the merge lost the appended line")
    return min(seconds for seconds, _ in results)


def main() -> None:
    most = LARGEST_BYTES // len(paragraphs(1)[0])
    rows, growths = [], []
    for name, shape in SHAPES.items():
        times = [seconds_to_merge(shape(most // part), 3) for part in (100, 10, 1)]
        growths.append(max(times[1] / times[0], times[2] / times[1]))
        rows.append([name, *map(duration, times), f"{growths[-1]:.1f}"])
    print(f"CPU time, best of 3. {hardware()}.\n")
    print_table(["Note", "50 kB", "500 kB", "5 MB", "Most growth in one step"], rows)
    sys.exit(max(growths) > MOST_GROWTH)


if __name__ == "__main__":
    main()
