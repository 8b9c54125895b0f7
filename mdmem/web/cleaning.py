"""What a note's HTML may have. The result runs no script and loads nothing remote."""

import re
from collections import Counter
from collections.abc import Callable, Container

import nh3

from mdmem.notes.anchors import anchor_key

SCHEMES = frozenset(
    """http https ftp mailto tel sms geo obsidian logseq zotero vscode things bear evernote notion
    message omnifocus hook spotify slack x-devonthink-item""".split()
)
_MATHML = frozenset(
    """math mrow mi mn mo mtext mspace ms msub msup msubsup mfrac msqrt mroot mover munder
    munderover mtable mtr mtd mstyle mpadded mphantom menclose""".split()
)
_TAGS = nh3.ALLOWED_TAGS - {"nav", "header", "footer", "aside", "article", "area", "map"}
_TAGS |= {"section", "audio", "video", "source", "slot", *_MATHML}
# These are markup too, so their tags are dropped and not shown.
_DROPPED = frozenset(
    """nav header footer aside article font big label script style iframe embed object svg path
    picture button input form main html head body meta link""".split()
)
_VOID = ("embed", "path", "input", "meta", "link")
_OF_MATH = {"display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent"}
_OF_MATH |= {"linethickness", "columnalign", "width", "minsize", "maxsize", "scriptlevel"}
_ATTRIBUTES = {
    "*": {"class", "id", "title", "align"},
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "audio": {"src", "controls"},
    "video": {"src", "controls", "width"},
    "source": {"src"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
    "div": {"data-callout"},
    "details": {"data-callout", "open"},
    "span": {"role", "aria-checked"},
    "slot": {"name"},
    **dict.fromkeys(_MATHML, _OF_MATH),
}
# A note must not dress as one of the site's own messages or buttons.
_CLASS = re.compile(r"callout(-title)?|task|box|hit|broken|tag|math|block|footnotes|c-\w{1,4}")
_OWN_ID = re.compile(r"(h-|b-|fn)[\w:-]*|hit")


def unclosed(html: str) -> set[str]:
    """Return the dropped tags that are only named, as in "put it in a <script> tag"."""
    open_tags: Counter[str] = Counter()
    for closing, name, rest in re.findall(r"<(/?)([a-z]+)(?=[\s/>])([^<>]*)>", html.lower()):
        needs_no_end = name in _VOID and rest.strip()
        open_tags[name] += -1 if closing else 0 if needs_no_end else 1
    return {name for name, count in open_tags.items() if count > 0 and name in _DROPPED}


def is_html(text: str, named: Container[str] = ()) -> bool:
    """Say whether a text starts with a comment or a tag of HTML, and not with `<String>`."""
    found = re.match(r"</?([A-Za-z][A-Za-z0-9]*)(?=[\s/>]|$)|<!--", text)
    name = found and (found[1] or "p")
    if not name or name.lower() in named:
        return False
    is_type = name[0].isupper() and (len(name) == 1 or not name.isupper())
    return not is_type and (name.lower() in _TAGS or name.lower() in _DROPPED)


def id_of(anchor: str) -> str:
    key = anchor_key(anchor)
    return f"b-{key[1:]}" if key.startswith("^") else f"h-{key}"


def cleaned(html: str, address: Callable[[str, str], str | None]) -> str:
    """`address` gives the value for an `href` or a `src`, or None to drop it."""

    def attribute(tag: str, name: str, value: str) -> str | None:
        if name == "class":
            return " ".join(filter(_CLASS.fullmatch, value.split())) or None
        if name == "id":
            return value if _OWN_ID.fullmatch(value) else id_of(value)
        return address(name, value) if name in ("href", "src") else value

    return nh3.clean(
        html, _TAGS, attributes=_ATTRIBUTES, attribute_filter=attribute, url_schemes=set(SCHEMES)
    )
