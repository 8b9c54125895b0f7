"""The least that speaks MCP over standard input and output, so that only the server is timed."""

import json
import os
import subprocess
import time
from itertools import count

from harness import require

EMPTY_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"


class Connection:
    def __init__(self, *command: object, cwd: object = None, **env: str) -> None:
        start, self.ids, pipe = time.perf_counter(), count(), subprocess.PIPE
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            env=os.environ | env,
            cwd=cwd or os.environ["HOME"],
        )
        about = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=about)
        self._send({"method": "notifications/initialized"})
        self.tools = self.ask("tools/list")["tools"]
        self.seconds = time.perf_counter() - start

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.terminate()
        self.process.communicate()

    def _send(self, message: dict) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: object) -> dict:
        self._send({"id": next(self.ids), "method": method, "params": params})
        while "id" not in (reply := json.loads(self.process.stdout.readline())):
            pass
        require("result" in reply and not reply["result"].get("isError"), reply)
        return reply["result"]

    def call(self, tool: str, **arguments: object) -> str:
        return self.ask("tools/call", name=tool, arguments=arguments)["content"][0]["text"]
