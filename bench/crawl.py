"""Open every note of a vault in the web UI, and compare its page with its file.

The checks use patterns of their own, and none of mdmem's parsers.
"""

import argparse
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from bs4 import BeautifulSoup
from harness import print_table, require, scratch
from speed import copy_vault
from starlette.testclient import TestClient

from mdmem.config.location import find_location
from mdmem.web.server import make_app

CODE = r"(?ms)^[ \t>]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1|\Z)|(`+)[^\n]*?\2"
NOT_PROSE = (
    r"(?s)%%.*?%%|<!--.*?-->|<(script|style)\b.*?</\1>",
    r"(?s)\$\$.*?\$\$|\$[^\s$][^$\n]*\$",
    r"!\[\[.*?\]\]|!\[[^\]]*\]\(.*?\)|(?<=\[\[)[^\]\n]*\|",  # Embeds, and a labelled link's target.
    r"(?<=\])\((?:[^()\n]|\([^()]*\))*\)|(?m:^\[[^\]^]+\]: .*)|(?<=\])\[[^\]]*\]",
    r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>|\[![^\]]*\]|\[\^[^\]]*\]|(?m:\^[\w-]+\s*$)",
    r"(?m)^[\s>]*(?:\d+[.)]|[-*+] \[.\])",
)
RAW_SYNTAX = re.compile(
    r"\[\[[^\[\]]+\]\]|==[^=\s][^=\n]*==|%%.+%%|^\[!\w+\]|\$\$.+\$\$| \^\w{6}$", re.M
)


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+|[^\W_a-z0-9]", unicodedata.normalize("NFC", text).lower()))


def prose_of(source: str) -> str:
    text = re.sub(r"(?s)\A\ufeff?---\r?\n.*?\n---", "", source)
    for pattern in (CODE, *NOT_PROSE):
        text = re.sub(pattern, " ", text)
    return unescape(text)


def faults_of(
    client: TestClient, root: Path, path: str, names: set[str]
) -> Iterator[tuple[str, str]]:
    reply = client.get(f"/note/{quote(path)}")
    require(reply.status_code == 200, f"{path} answered {reply.status_code}")
    page = BeautifulSoup(reply.text, "html.parser")
    shown = f"{page.h1.text} {page.article.get_text(' ')} {page.article.text}"
    if missing := words_in(prose_of((root / path).read_text("utf-8"))) - words_in(shown):
        yield "Words missing", " ".join(sorted(missing)[:12])
    for link in page.select("article a[href], .properties a[href]"):
        url = urlsplit(link["href"])
        if url.path == "/new" and not url.netloc:
            target = parse_qs(url.query).get("title", [""])[0].lower()
            if f"/{target.lstrip('./')}" in names:
                yield "Dead links whose target exists", target
        is_local = url.path.startswith(("/note/", "/file/")) and not url.netloc
        if is_local and not (root / unquote(url.path[6:])).exists():
            yield "Links to no file", url.path
    for code in page.select("article code, article math"):
        code.replace_with("…")
    for found in RAW_SYNTAX.finditer(page.article.text):
        yield "Raw syntax", found[0][:80]


def crawl(root: Path) -> tuple[int, list[tuple[str, str, str]]]:
    files = [f"/{file.relative_to(root).as_posix()}" for file in root.rglob("*") if file.is_file()]
    # Every way in which a link could name each file.
    endings = {file[at:].lower() for file in files for at in range(len(file)) if file[at] == "/"}
    names = endings | {ending.removesuffix(".md") for ending in endings}
    notes = sorted(file[1:] for file in files if file.endswith(".md"))
    app = make_app(find_location(root), "t", "127.0.0.1")
    with TestClient(app, "http://localhost", headers={"Authorization": "Bearer t"}) as client:
        app.state.site.vault.index(vectors=False)
        app.state.site.client._local._indexes.own.watched = True
        found = [(path, *fault) for path in notes for fault in faults_of(client, root, path, names)]
    return len(notes), found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "vaults", type=Path, nargs="+", help="folders of notes, which are only read"
    )
    rows = []
    kinds = ["Words missing", "Raw syntax", "Dead links whose target exists", "Links to no file"]
    with scratch() as work:
        os.environ.update(MDMEM_DAEMON="0", MDMEM_SEARCH_MODEL="none")
        for source in parser.parse_args().vaults:
            copy_vault(source, work / source.name)
            count, found = crawl(work / source.name)
            for fault in found:
                print(*fault, sep=": ")
            counts = Counter(kind for _, kind, _ in found)
            rows.append([source.name, count, *(counts[kind] for kind in kinds)])
    print_table(["Vault", "Notes", *kinds], rows)


if __name__ == "__main__":
    main()
