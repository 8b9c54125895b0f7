"""Time and memory of importing a large chat export, and one a tenth of its size."""

import argparse
import json
import os
import random
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import MDMEM, duration, hardware, home_in, print_table, require, run, say, scratch

MB = 1024 * 1024


def write_export(file: Path, samples: Path, texts: list[str], size: int) -> int:
    """The real conversations over and over, each time with other things said in them."""
    draw, count = random.Random(0), 0
    chats = [json.loads(each.read_bytes()) for each in sorted(samples.glob("*.json"))]
    with open(file, "w", encoding="utf-8") as stream:
        while stream.tell() < size:
            chat = draw.choice(chats)
            chat["conversation_id"], chat["title"] = f"c{count}", f"Chat {count}"
            for message in filter(None, (node["message"] for node in chat["mapping"].values())):
                if message["content"]["content_type"] == "text":
                    message["content"]["parts"] = [draw.choice(texts)]
            stream.write(("," if count else "[") + json.dumps(chat))
            count += 1
        stream.write("]")
    return count


def imported(folder: Path, file: Path) -> tuple[float, int, int]:
    """Seconds, the most memory that it and its children held together, and notes."""
    os.environ.update(home_in(folder), MDMEM_VAULT=str(folder / "vault"), MDMEM_DAEMON="0")
    run(MDMEM, "init")
    with open(folder / "out", "wb") as out:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([MDMEM, "import", file, "--json"], stdout=out, cwd=folder)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.05)
    seconds = time.perf_counter() - start
    return seconds, peak, len(json.loads((folder / "out").read_bytes())["created"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds chats and vaults")
    data, rows = parser.parse_args().data, []
    texts = [each.read_text("utf-8", "replace") for each in sorted(data.glob("vaults/til/**/*.md"))]
    with scratch() as work:
        for size in (50, 500):
            say(f"{size} MB")
            count = write_export(
                file := work / "conversations.json", data / "chats/chatgpt", texts, size * MB
            )
            seconds, peak, notes = imported(work / str(size), file)
            require(notes == count, f"{notes} notes came of {count} conversations")
            rows.append(
                [f"{size} MB", f"{count:,}", duration(seconds), f"{peak / MB:.0f} MB", seconds]
            )
    print(f"Until every note is committed and found by keyword. {hardware()}.\n")
    print_table(["Export", "Conversations", "Time", "Memory"], (row[:4] for row in rows))
    print(f"\nTen times the input takes {rows[1][4] / rows[0][4]:.1f} times as long.")


if __name__ == "__main__":
    main()
