"""The part of `agents.py` that times the web UI."""

import os
import socket
import sys
import time
from pathlib import Path
from statistics import median
from urllib.parse import quote

import psutil
from harness import duration, require, timed

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from served import served

PAGES = (
    "/ /search /timeline /sessions /projects /conflicts /trash /audit /stats /operations /settings"
)
ROUNDS = 9
CLIENTS = 100


def time_pages(bench, asked: list[dict]) -> list[list[str]]:
    """Time each page beside the page of a hybrid search."""
    note = quote(asked[0]["path"])
    paths = [*PAGES.split(), *(f"/{page}/{note}" for page in ("note", "edit", "history"))]
    with served(os.environ | {"MDMEM_VAULT": str(bench.vault)}) as site:

        def fetched(path: str) -> float:
            seconds, (status, *_) = timed(site.ask, path)
            require(status == 200, f"{path} answered {status}")
            return seconds

        search = median([fetched(f"/search?q={quote(each['title'])}") for each in asked][1:])
        rows = [["A search", duration(search), "1.0", ""]]
        for path in paths:
            usual = median([fetched(path) for _ in range(ROUNDS + 1)][1:])
            bench.mdmem("edit", asked[0]["path"], "--append", "More.", daemon=True)
            time.sleep(0.5)
            first = fetched(path)
            name = "/" + path.split("/")[1]
            rows.append(
                [f"`{name}`", duration(usual), f"{usual / search:.1f}", f"{first / search:.1f}"]
            )
        sizes = []
        for _ in range(4):
            request = "GET /events HTTP/1.1\r\nHost: localhost\r\n"
            request += f"Authorization: Bearer {site.token}\r\n\r\n"
            clients = [
                socket.create_connection(("127.0.0.1", site.url.rpartition(":")[2]))
                for _ in range(CLIENTS)
            ]
            for client in clients:
                client.sendall(request.encode())
                require(b" 200 " in client.recv(4096), "a client was refused")
            for client in clients:
                client.close()
            time.sleep(1)
            require("mdmem_open_pages 0" in site.ask("/metrics")[1], "clients are still counted")
            sizes.append(f"{psutil.Process(site.pid).memory_info().rss / 2**20:.1f}")
    return [*rows, [f"MB after each {CLIENTS} clients that drop", ", ".join(sizes), "", ""]]
