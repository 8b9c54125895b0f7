"""A loopback relay that records every byte, and that can be away, silent or lose a reply."""

import socket
import threading
from contextlib import suppress


class Wiretap:
    def __init__(self, url):
        self.target = ("127.0.0.1", int(url.rpartition(":")[2]))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.sent, self.received = [], []
        self.connections = 0
        self.mode = "open"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.listener.close()

    @property
    def everything(self):
        return b"".join([*self.sent, *self.received]).decode(errors="replace")

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[near, self.mode], daemon=True).start()

    def _serve(self, near, mode):
        with near, suppress(OSError):
            while mode == "silent" and near.recv(65536):
                pass
            if mode in ("away", "silent"):
                return
            with socket.create_connection(self.target) as far:
                threading.Thread(
                    target=self._copy, args=[near, far, self.sent], daemon=True
                ).start()
                if mode == "loses replies":
                    far.recv(65536)
                    near.shutdown(socket.SHUT_RDWR)
                else:
                    self._copy(far, near, self.received)

    def _copy(self, source, target, record):
        with suppress(OSError):
            while data := source.recv(65536):
                record.append(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
