"""Where the `mdmem` command starts. What must be quick runs before click loads."""

import gc
import os
import sys

from mdmem.cli.invocation import Invocation, working_folder
from mdmem.cli.thin import run_in_daemon


def main() -> None:
    gc.set_threshold(50_000)  # Imports and indexing make many small objects, and few cycles.
    invocation = Invocation(sys.argv[1:], dict(os.environ), working_folder())
    if invocation.is_hook:
        invocation.read_payload()
    run_in_daemon(invocation)
    if invocation.is_hook:
        from mdmem.cli.hook import run_hook

        run_hook(invocation)
    is_plain = set(invocation.words) <= {"--read-only", "--admin"}
    if invocation.command == "mcp" and is_plain and not invocation.names_server:
        from mdmem.mcp.relay import relay_if_possible

        relay_if_possible(invocation.vault, invocation.cwd, invocation.words)
    from mdmem.cli import main as commands

    try:
        commands.main()
    finally:
        gc.freeze()  # The last collections would only free what is about to go anyway.
