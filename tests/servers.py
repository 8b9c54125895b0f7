"""Real git servers on loopback, over ssh and HTTP, and the scratch credentials that they take."""

import base64
import getpass
import json
import os
import select
import shlex
import shutil
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from machines import eventually, git

HOST = "127.0.0.1"
USER, TOKEN = "someone", "scratch-token-7f3a9c"
PASSPHRASE = "scratch passphrase"


def program(name):
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def configure(machine, key, value):
    """Set a git option for the machine's user, which works before there is a vault."""
    git(machine.home, "config", "--file", machine.home / ".gitconfig", key, value)


def script(file, body):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(f"#!/bin/sh\n{body}\n".encode())
    file.chmod(0o755)
    return file


class Server(socketserver.ThreadingTCPServer):
    """Serves the bare repository `remote` inside a `with` block."""

    def __init__(self, remote, handler):
        super().__init__((HOST, 0), handler)
        self.remote, self.port = remote, self.server_address[1]
        self.held = []
        self._silent = False
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self._thread.join()
        self.server_close()

    @contextmanager
    def hanging(self):
        """Accept connections, say nothing, and hang up at the end. `held` has the open ones."""
        self._silent = True
        try:
            yield
        finally:
            self._silent = False

    def finish_request(self, request, address):
        if not self._silent:
            super().finish_request(request, address)
            return
        with suppress(ConnectionError):
            request.recv(4096)  # Both clients speak first.
        self.held.append(request)
        with suppress(ConnectionError):
            while self._silent:
                if select.select([request], [], [], 0.05)[0] and not request.recv(4096):
                    break
        self.held.remove(request)


class _GitBackend(BaseHTTPRequestHandler):
    timeout = 60

    def do_GET(self):
        body, url = self._body(), urlsplit(self.path)
        expected = base64.b64encode(f"{USER}:{self.server.token}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {expected}":
            self._reply(401, {"WWW-Authenticate": 'Basic realm="notes"'})
        elif "/info/lfs/" in url.path:
            self._lfs(url.path.rpartition("/")[2], body)
        else:
            self._git(url, body)

    do_POST = do_PUT = do_GET

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def _git(self, url, body):
        folder = str(self.server.remote.parent)
        env = {
            **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
            "HOME": folder,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PROJECT_ROOT": folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": USER,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=env, capture_output=True, timeout=60
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._reply(int(headers.pop("Status", "200").split()[0]), headers, content)

    def _lfs(self, name, body):
        store = self.server.lfs
        if self.command == "PUT":
            store[name] = body
            self._reply(200, {})
        elif name == "batch":
            asked = json.loads(body)
            operation = asked["operation"]
            for each in asked["objects"]:
                if (each["oid"] in store) == (operation == "download"):
                    href = f"{self.server.url}/info/lfs/objects/{each['oid']}"
                    each["actions"] = {operation: {"href": href}}
            answer = json.dumps({"objects": asked["objects"]}).encode()
            self._reply(200, {"Content-Type": "application/vnd.git-lfs+json"}, answer)
        else:
            self._reply(200 if name in store else 404, {}, store.get(name, b""))

    def _reply(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


class HttpServer(Server):
    """`git http-backend` and a store for Git LFS, behind Basic authentication."""

    def __init__(self, remote):
        super().__init__(remote, _GitBackend)
        self.url = f"http://{HOST}:{self.port}/{remote.name}"
        self.token = TOKEN
        self.lfs = {}

    def introduce(self, machine):
        """Let the machine reach this server, without credentials."""
        machine.env |= {"no_proxy": HOST, "NO_PROXY": HOST}
        return machine

    def admit(self, machine):
        # Not git's `store` helper: that forgets a credential as soon as it is refused.
        answer = f'[ "$1" != get ] || printf "username={USER}\\npassword={TOKEN}\\n"'
        helper = script(machine.home / "credential-helper", answer)
        configure(machine, "credential.helper", f"!{shlex.quote(helper.as_posix())}")
        return self.introduce(machine)

    @contextmanager
    def refusing(self):
        self.token = "rotated"
        try:
            yield
        finally:
            self.token = TOKEN


class _Sshd(socketserver.BaseRequestHandler):
    def handle(self):
        # In inetd mode the port is ours from the start, so no other process can take it first.
        folder = self.server.folder
        command = [self.server.sshd, "-i", "-f", folder / "sshd_config", "-E", folder / "sshd.log"]
        subprocess.run(command, stdin=self.request, stdout=self.request, timeout=120)


class SshServer(Server):
    """OpenSSH with its own keys and settings. Neither end uses the real user's home."""

    def __init__(self, remote):
        self.sshd, self.ssh = program("sshd"), program("ssh")
        self.folder = folder = remote.parent / "sshd"
        folder.mkdir()
        self.host_key = _new_key(folder / "host_key")
        self.authorized = folder / "authorized_keys"
        self.authorized.touch()
        (folder / "sshd_config").write_text(
            f'HostKey "{folder}/host_key"\n'
            f'AuthorizedKeysFile "{self.authorized}"\n'
            f'SetEnv "HOME={folder}" "PATH={os.environ["PATH"]}" GIT_CONFIG_NOSYSTEM=1\n'
            "AuthenticationMethods publickey\n"
            "DisableForwarding yes\n"
            "PermitUserRC no\n"
            "StrictModes no\n"
            "UsePAM no\n"
        )
        if os.geteuid() == 0:
            # Run by root, sshd needs this empty folder, which its service would have made.
            with suppress(OSError):
                Path("/run/sshd").mkdir(0o755)
        check = [self.sshd, "-t", "-f", folder / "sshd_config"]
        if (done := subprocess.run(check, capture_output=True, text=True)).returncode:
            pytest.skip(f"sshd cannot run here: {done.stderr.strip()}")
        super().__init__(remote, _Sshd)
        self.url = f"ssh://{getpass.getuser()}@{HOST}:{self.port}{remote}"

    def admit(self, machine, passphrase=""):
        home = machine.home
        with self.authorized.open("a") as keys:
            keys.write(_new_key(home / "key", passphrase))
        self.trust(machine)
        config = _client_config(home / "ssh_config", home / "key", home / "known_hosts")
        machine.env["GIT_SSH_COMMAND"] = f"ssh -F {shlex.quote(str(config))}"
        # ssh ignores $HOME, so a call that lost its -F would read the real user's keys.
        # Of two -F options, the last counts.
        keyless = _client_config(home / "keyless_config", "none", home / "known_hosts")
        script(home / "bin" / "ssh", f'exec {shlex.join([self.ssh, "-F", str(keyless)])} "$@"')
        machine.env["PATH"] = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return machine

    def trust(self, machine, key=None):
        (machine.home / "known_hosts").write_text(f"[{HOST}]:{self.port} {key or self.host_key}")

    @contextmanager
    def refusing(self):
        keys = self.authorized.read_text()
        self.authorized.write_text("")
        try:
            yield
        finally:
            self.authorized.write_text(keys)


def _new_key(file, passphrase=""):
    """Returns the public half. One round of key derivation keeps a passphrase quick."""
    options = ["-q", "-t", "ed25519", "-a", "1", "-C", "scratch", "-N", passphrase, "-f", file]
    subprocess.run([program("ssh-keygen"), *options], check=True)
    return file.with_suffix(".pub").read_text()


def _client_config(file, key, known_hosts):
    file.write_text(
        f'IdentityFile "{key}"\n'
        "IdentitiesOnly yes\n"
        f'UserKnownHostsFile "{known_hosts}"\n'
        "GlobalKnownHostsFile /dev/null\n"
        # The default exchange is several times slower.
        "KexAlgorithms curve25519-sha256\n"
    )
    return file


@contextmanager
def ssh_agent(machine):
    """The socket of a new agent that holds the machine's key, which has `PASSPHRASE`."""
    start, add = program("ssh-agent"), program("ssh-add")
    # A test's own folder can be too long a path for a socket.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "agent")
        with subprocess.Popen([start, "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
            try:
                env = os.environ | {
                    "SSH_AUTH_SOCK": str(socket),
                    "SSH_ASKPASS": str(script(machine.home / "askpass", f"echo {PASSPHRASE}")),
                    "SSH_ASKPASS_REQUIRE": "force",
                }
                command = [add, machine.home / "key"]
                eventually(lambda: not subprocess.run(command, env=env, input=b"").returncode)
                yield str(socket)
            finally:
                agent.terminate()
