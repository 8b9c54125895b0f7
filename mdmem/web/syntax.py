"""Parsing markdown with what Obsidian adds to it. `reader` turns the tokens into HTML."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from mdmem.notes.markdown import TAG, is_tag, parse_structure
from mdmem.results.links import WrittenLink
from mdmem.web.cleaning import is_html

_WIKILINK = re.compile(r"(!?)\[\[((?>(?:[^\[\]\n]|\[[^\[\]\n]{0,99}+\]){1,600}))\]\]")
_HIGHLIGHT = re.compile(r"==(?=[^=])(.{1,2000}?)==", re.S)
_COMMENT_MARK = re.compile(r"(`+)[^`\n]{0,500}+\1|%%")
_CALLOUT = re.compile(r"\[!([^\[\]|\n]{1,40})(?:\|[^\]\n]{0,80})?\]([+-]?)[ \t]*(.*)\n?")
_TASK = re.compile(r"\[(.)\](?:\s+|$)")
_BLOCK_ID = re.compile(r"(?:^|\s+|(?<=[^\x00-\x7f]))\^([A-Za-z0-9-]{1,40})$")
_LOGSEQ_ONLY = re.compile(r"(?m)^[ \t]*(?:id|collapsed):: \S+[ \t]*$")


def prepared(body: str) -> str:
    """Take out the `%%comments%%`, and keep a link's bar from ending a cell. No line moves."""
    body = body.replace("\r\n", "\n")
    if "%%" in body:
        code = parse_structure(body).code

        def is_in_code(at: int) -> bool:
            before = bisect_right(code, at, key=lambda span: span.start)
            return bool(before) and at < code[before - 1].end

        marks = [m.start() for m in _COMMENT_MARK.finditer(body) if not m[1]]
        marks = [at for at in marks if not is_in_code(at)]
        kept, done = [], 0
        for start, end in zip(marks[::2], marks[1::2], strict=False):
            kept += [body[done:start], "\n" * body.count("\n", start, end)]
            done = end + 2
        body = "".join([*kept, body[done:]])

    def with_escaped_bars(row: re.Match[str]) -> str:
        return _WIKILINK.sub(lambda link: re.sub(r"(?<!\\)\|", r"\\|", link[0]), row[0])

    return re.sub(r"(?m)^[ \t>]*+\|.*", with_escaped_bars, _LOGSEQ_ONLY.sub("", body))


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    # `[[1]](https://...)` is a markdown link whose text has brackets.
    if not found or re.match(r"\((https?:|#)", state.src[found.end() : found.end() + 8]):
        return False
    if not silent:
        name, _, label = found[2].partition("|")
        target, _, anchor = name.removesuffix("\\").partition("#")
        token = state.push("embed" if found[1] else "wikilink", "", 0)
        token.meta["link"] = WrittenLink(target.strip(), anchor.strip(), False, label.strip())
    state.pos = found.end()
    return True


def _highlight(state: StateInline, silent: bool) -> bool:
    found = _HIGHLIGHT.match(state.src, state.pos, state.posMax)
    if silent or not found or found[1][0] == found[1][-1] == " ":
        return False
    end = state.posMax
    state.pos, state.posMax = found.span(1)
    state.push("mark_open", "mark", 1)
    state.md.inline.tokenize(state)
    state.push("mark_close", "mark", -1)
    state.pos, state.posMax = found.end(), end
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    found = TAG.match(state.src, state.pos, state.posMax)
    if silent or state.linkLevel or not found or not is_tag(found[1] or found[2].strip("/-")):
        return False
    state.push("tag", "", 0).content = found[1] or found[2]
    state.pos = found.end()
    return True


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line such as `<Component>` is text."""
    at = state.bMarks[start] + state.tShift[start]
    return is_html(state.src[at : at + 40]) and html_block(state, start, end, silent)


def _callouts(state: StateCore) -> None:
    tokens = state.tokens
    quotes: list[Token] = []
    titles: dict[int, list[Token]] = {}
    for at, token in enumerate(tokens):
        if token.type == "blockquote_close":
            token.tag = quotes.pop().tag
        elif token.type == "blockquote_open":
            quotes.append(token)
            first = tokens[at + 2] if tokens[at + 1].nesting == 1 else token
            if first.type == "inline" and (found := _CALLOUT.match(first.content)):
                kind, fold, title = found.groups()
                token.tag = "details" if fold else "div"
                token.attrs = {"class": "callout", "data-callout": kind.strip().lower()}
                token.attrs |= {"open": ""} if fold == "+" else {}
                first.content = first.content[found.end() :]
                tokens[at + 1].hidden = tokens[at + 3].hidden = not first.content
                tag = "summary" if fold else "div"
                titles[at] = [
                    Token("title_open", tag, 1, attrs={"class": "callout-title"}),
                    Token("inline", "", 0, content=title or kind.capitalize(), children=[]),
                    Token("title_close", tag, -1),
                ]
    state.tokens[:] = [
        each for at, token in enumerate(tokens) for each in (token, *titles.get(at, ()))
    ]


def _tasks(state: StateCore) -> None:
    for item, _, first in zip(state.tokens, state.tokens[1:], state.tokens[2:], strict=False):
        is_item = item.type == "list_item_open" and first.type == "inline"
        if is_item and (found := _TASK.match(first.content)):
            item.attrJoin("class", "task")
            first.content = first.content[found.end() :]
            first.children = [Token("checkbox", "", 0, content=found[1])]


def _block_ids(state: StateCore) -> None:
    for block in state.tokens:
        children = block.children or []
        for at, child in enumerate(children):
            is_last = at + 1 == len(children) or children[at + 1].type.endswith("break")
            if (
                is_last
                and child.type == "text"
                and (found := _BLOCK_ID.search(child.content[-80:]))
            ):
                child.content = child.content[: -len(found[0])]
                child.meta["block"] = found[1]


def _parser() -> MarkdownIt:
    parser = MarkdownIt("gfm-like", {"html": True})
    parser.use(footnote_plugin)
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False})  # `main.rs` is a file.
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.push("highlight", _highlight)
    parser.inline.ruler.push("tag", _tag)
    parser.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "blockquote"]})
    parser.core.ruler.before("inline", "callouts", _callouts)
    parser.core.ruler.before("inline", "tasks", _tasks)
    parser.core.ruler.push("block_ids", _block_ids)
    return parser


PARSER = _parser()
PROPERTY_PARSER = _parser().disable(
    ["emphasis", "html_inline", "math_inline", "highlight", "tag", "strikethrough", "escape"]
)


def walk(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from token.children or () if token.type == "inline" else ()
