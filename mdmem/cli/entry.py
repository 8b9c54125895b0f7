"""Where the `mdmem` command starts. Hooks and the MCP relay run before click loads."""

import gc
import sys


def main() -> None:
    gc.set_threshold(50_000)  # Imports and indexing make many small objects, and few cycles.
    words, options = sys.argv[1:], {}
    while len(words) > 1 and (typed := words[0].split("=", 1))[0] in ("--vault", "--cwd"):
        name, value, *words = *typed, *words[1:]
        options[name] = value
    if words[:1] == ["hook"] and words[1:] not in (["--help"], ["-h"]):
        from mdmem.cli.hook import run_hook

        run_hook(words[1:], options.get("--vault"), options.get("--cwd"))
    if words[:1] == ["mcp"] and set(words[1:]) <= {"--read-only", "--admin"}:
        from mdmem.mcp.relay import relay_if_possible

        relay_if_possible(options.get("--vault"), options.get("--cwd"), words[1:])
    from mdmem.cli import main as commands

    try:
        commands.main()
    finally:
        gc.freeze()  # The last collections would only free what is about to go anyway.
