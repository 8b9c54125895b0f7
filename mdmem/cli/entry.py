"""Where the `mdmem` command starts. A hook must be quick, so it runs before click loads."""

import sys


def main() -> None:
    words, options = sys.argv[1:], {}
    while len(words) > 1 and words[0] in ("--vault", "--cwd"):
        options[words[0]], words = words[1], words[2:]
    if words[:1] == ["hook"] and words[1:] not in (["--help"], ["-h"]):
        from mdmem.cli.hook import run_hook

        run_hook(words[1:], options.get("--vault"), options.get("--cwd"))
    from mdmem.cli import main as commands

    commands.main()
