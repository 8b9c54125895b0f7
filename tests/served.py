"""A running `mdmem serve`."""

import http.client
import os
import re
import subprocess
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from machines import MDMEM

NOTE = "global/staging-port.md"
TOKEN = "owner-token"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


class Served(NamedTuple):
    url: str
    token: str
    pid: int

    @property
    def link(self):
        return f"{self.url}/?token={self.token}"

    def ask(self, path, body=None, *, bearer=True, method=None, **headers):
        """The status, the text and the headers. A dict is sent as a form."""
        headers |= {"Authorization": f"Bearer {self.token}"} if bearer else {}
        if isinstance(body, dict):
            body, headers["Content-Type"] = urlencode(body), "application/x-www-form-urlencoded"
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode(errors="replace"), reply.headers


@contextmanager
def served(env):
    command = [*MDMEM, "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=os.environ | env, cwd=env["HOME"], stdout=subprocess.PIPE
    ) as process:
        try:
            url, token = re.search(
                r"(http\S+)/\?token=(\S+)", process.stdout.readline().decode()
            ).groups()
            yield Served(url, token, process.pid)
        finally:
            process.terminate()
