"""What every page shares: the vault, a cache of its slow results, templates and messages."""

import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, TypeVar, cast
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from mdmem.config.dirs import templates_folder
from mdmem.config.location import VaultLocation
from mdmem.config.obsidian import settings_of
from mdmem.config.sources import REPO
from mdmem.daemon.client import Client
from mdmem.projects.caller import EVERY_PROJECT, Caller
from mdmem.projects.workspace import Workspace
from mdmem.results.machine import MachineStatus
from mdmem.web import drawing, markup
from mdmem.web.guard import Keys
from mdmem.web.reader import Reader
from mdmem.web.repeats import Repeats

T = TypeVar("T")
MOST_ENTRIES = 256


class Said(NamedTuple):
    """What a page says of the action that led to it. `where` names the form that it is about."""

    lines: Sequence[str] = ()
    warnings: Sequence[str] = ()
    errors: Sequence[str] = ()
    where: str = ""


def _when(stamp: str | None, form: str = "%Y-%m-%d %H:%M") -> str:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(stamp or "").astimezone().strftime(form)
    return (stamp or "")[:10]


def _templates(keys: Keys) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(templates_folder() / "web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"when": _when, "number": "{:,}".format, "marked": markup.marked}
    templates.globals |= {"at": markup.address, "csrf": keys.derived("form"), "drawing": drawing}
    templates.globals["vault_key"] = keys.cookie_name
    return templates


class Site:
    def __init__(self, location: VaultLocation, keys: Keys, cwd: str | None) -> None:
        self.location = location
        self.keys = keys
        self.client = Client(location)
        self._clients = {location.root: self.client}
        self.vault = self.client.vault(Caller())
        self.reader = self.client.vault(Caller(cwd=cwd, project=EVERY_PROJECT))
        """It also sees the docs of the repository that the server was started in."""
        self.repository = Workspace(location, cwd).repository
        self._templates = _templates(keys)
        self.repeats = Repeats()
        self._messages: dict[str, Said] = {}
        self._cache: dict[str, tuple[str, object]] = {}
        self._mutex = threading.Lock()

    def client_of(self, location: VaultLocation) -> Client:
        """Return the client of a vault that a route leads to."""
        with self._mutex:
            return self._clients.setdefault(location.root, Client(location))

    def mark(self) -> str:
        """Return a value that changes whenever the vault does."""
        return self.vault.pulse().mark

    def cached(self, name: str, compute: Callable[[], T], mark: str | None = None) -> T:
        """Return `compute()`, and call it again only when the vault, or else `mark`, changes."""
        if mark is None:
            mark = self.mark()
        cached_mark, cached_value = self._cache.get(name, (None, None))
        if cached_mark == mark:
            return cast(T, cached_value)
        value = compute()
        self._store(self._cache, name, (mark, value))
        return value

    def _store(self, entries: dict[str, T], key: str, value: T) -> None:
        """Add an entry, and drop the oldest if there are too many."""
        with self._mutex:
            entries[key] = value
            if len(entries) > MOST_ENTRIES:
                del entries[next(iter(entries))]

    def reader_for(self, source: str = "") -> Reader:
        """A line break shows, as in Obsidian, but in a repository's docs, as on its host."""
        is_strict = settings_of(self.location.root, "app.json").get("strictLineBreaks")
        return Reader(self.reader, keeps_breaks=source != REPO and not is_strict)

    def status(self, mark: str | None = None) -> MachineStatus:
        return self.cached("status", lambda: self.client.status(Caller()), mark)

    def page(
        self, request: Request, template: str, code: int = 200, /, **values: object
    ) -> Response:
        query = request.query_params
        said = self._messages.get(query.get("said", ""))
        rest = urlencode([(key, value) for key, value in query.multi_items() if key != "said"])
        common = {
            "said": said,
            "notice": self.location.notice.partition(";")[0].capitalize(),
            "here": f"{quote(request.scope['path'])}?{rest}".rstrip("?"),
            "query": query,
            "vault": self.location.root.name,
        }
        html = self._templates.get_template(f"{template}.html").render(common | values)
        return HTMLResponse(html, code)

    def redirect(
        self,
        target: str,
        *lines: str,
        warnings: Sequence[str] = (),
        errors: Sequence[str] = (),
        where: str = "",
    ) -> Response:
        """Go to a page of this site, which says these things. No text travels in its address."""
        key = secrets.token_hex(6)
        self._store(self._messages, key, Said(lines, warnings, errors, where))
        path = "/" + target.lstrip("/\\\t\r\n ")
        separator = "&" if "?" in path else "?"
        return RedirectResponse(f"{path}{separator}said={key}", 303)
