"""Run the general scenarios of the MCP conformance suite against `mdmem serve`.

The suite cannot send a token, so a relay on loopback adds it to each request.
"""

import argparse
import os
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from harness import MDMEM, print_table, require, run, scratch

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from served import served

BOTH = "tools-list resources-list prompts-list dns-rebinding-protection server-sse-multiple-streams"
SCENARIOS = {
    "2025-11-25": f"{BOTH} server-initialize ping",
    "2026-07-28": f"{BOTH} caching http-header-validation sep-2164-resource-not-found",
}


def pump(source: socket.socket, target: socket.socket, header: bytes) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data.replace(b" HTTP/1.1\r\n", b" HTTP/1.1\r\n" + header))
        target.shutdown(socket.SHUT_WR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", help="the `conformance` program, 0.2.0-alpha.12; needs Node 22")
    suite, rows = parser.parse_args().suite, []
    with scratch() as work:
        os.environ.update(MDMEM_DAEMON="0", MDMEM_SEARCH_MODEL="none")
        run(MDMEM, "add", "Staging port", "Staging listens on 8443.")
        with served(dict(os.environ)) as site:

            class Relay(socketserver.BaseRequestHandler):
                def handle(self) -> None:
                    with socket.create_connection(("127.0.0.1", site.url.rpartition(":")[2])) as up:
                        threading.Thread(
                            target=pump, args=(up, self.request, b""), daemon=True
                        ).start()
                        pump(self.request, up, f"Authorization: Bearer {site.token}\r\n".encode())

            relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
            relay.daemon_threads = True
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{relay.server_address[1]}/mcp"
            for version, names in SCENARIOS.items():
                for name in names.split():
                    command = [
                        suite,
                        "server",
                        "--url",
                        url,
                        "--spec-version",
                        version,
                        "--scenario",
                        name,
                    ]
                    done = subprocess.run(command, cwd=work, capture_output=True, text=True)
                    summary = [line for line in done.stdout.splitlines() if "Passed" in line]
                    rows.append(
                        [
                            version,
                            name,
                            done.returncode,
                            summary[-1] if summary else done.stdout[-200:],
                        ]
                    )
    print_table(["Version", "Scenario", "Exit status", "Checks"], rows)
    require(not any(row[2] for row in rows), "a scenario failed")


if __name__ == "__main__":
    main()
