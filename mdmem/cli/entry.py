"""Where the `mdmem` command starts. Hooks and the MCP relay run before click loads."""

import gc
import sys


def _split_global_options(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the `--vault` and `--cwd` that come before the command, and the remaining words."""
    options = {}
    while len(words) > 1:
        name, equals, value = words[0].partition("=")
        if name not in ("--vault", "--cwd"):
            break
        if equals:
            options[name] = value
            words = words[1:]
        else:
            options[name] = words[1]
            words = words[2:]
    return options, words


def main() -> None:
    gc.set_threshold(50_000)  # Imports and indexing make many small objects, and few cycles.
    options, words = _split_global_options(sys.argv[1:])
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
