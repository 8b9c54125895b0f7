"""Secrets that follow a telling name, in the syntax of code, settings, commands or prose."""

import re
from collections.abc import Iterator

from mdmem.privacy import values
from mdmem.privacy.names import HINTS, PASSWORD, UNSURE, kind_of
from mdmem.privacy.tokens import Secret

LONGEST_NAME, LONGEST_LINK = 80, 220
VALUE = (
    r"""(?:[bru@]?\\?"((?:[^"\\\n]|\\[^"\n]){1,2000}+)\\?"|[bru]?'([^'\n]{1,2000}+)'"""
    r"""|`([^`\s]{1,2000}+)`|((?:[^\s"'`,;&\\<]|&(?!\w+=|[&\s])){1,2000}+))"""
)
"""A literal in one of three kinds of quotes, or in the fourth group a bare word."""
_BARE = 4
_LABEL = r"(?i)pass(?:word|phrase)|secret|token|\bkey|auth"
_SENTENCE = r"\b(?:must|should|cannot|can't|not|too|required|invalid|please|mot de passe)\b"
_SIGNS = frozenset("=:>\"'`-_!@#$%^&*+~0123456789")
_CLOSED = r"""(?:\\?["'`]|\*\*)?[\])]?"""
_TYPE = r"(?:: ?[&\w][\w<>\[\]|&' .?]{0,30}| +(?:string|\[\]byte)| \{ get;[ \w;]{0,20}\})?"
_WRAPPED = r"(?:(?:new )?[\w.:\[\]]{0,20}(?:byte|from|Secret|SecretStr|String|Some)\()?"

# What may stand between a name and its value. Each has a hint, and the first that fits decides.
SET, LITERAL, SPOKEN = "set", "literal", "spoken"
_LINKS = (
    # A name and a value that are two fields, as in Kubernetes, Terraform and XML.
    (SET, "alue", r"""["']?,?\s{1,40}["']?[Vv]alue["']?\s?[:=] *"""),
    (LITERAL, "default", r""""\s\{[^{}]{0,200}?\bdefault\s*= *"""),
    (SET, "</", r"""(?:</(?:key|name)>\s*<(?:string|value)|(?:"(?: \w+="\w*")*)?)>(?=[^<\n]+</)"""),
    (
        LITERAL,
        "",
        rf"{_CLOSED}{_TYPE} *+(?:={{1,3}}|!==?|\|\|=?|\?\?|or) *+{_WRAPPED}(?=[bru@]?\\?[\"'`])",
    ),
    (SET, "", rf"{_CLOSED}[ \t]*+(?:=>|:=|:-|\?=|:(?!:)|=(?!=))(?:\*\*)?[ \t]*+{_WRAPPED}"),
    # An argument: `setPassword("…")`, `getenv("TOKEN", "…")`, or SQL's `PASSWORD '…'`.
    (LITERAL, "", r"""(?:\(|["'], *| +)(?=[bru@]?["'])"""),
    (
        SPOKEN,
        " ",
        r"(?: (?:for|of|on) [^\n:]{1,40}?)?(?: (?:is|was|to|as)(?: now| still| just)?:?|:) +",
    ),
    (SPOKEN, "", r"[ \t]++(?:\|[ \t]*+)?"),
)


def find_assigned(text: str, lowered: str) -> Iterator[Secret]:
    for start, end in _names(text, lowered):
        # Plain words after a name are prose, and most prompts need no pattern compiled.
        ahead = text[end : end + LONGEST_LINK].partition("\n")[0]
        if _SIGNS.isdisjoint(ahead) and text[end : end + 1] != "\n":
            continue
        if not (kind := kind_of(text[start:end])):
            continue
        for form, hint, link in _LINKS:
            linked = hint in text[end : end + LONGEST_LINK] and re.compile(link).match(text, end)
            if match := linked and re.compile(VALUE).match(text, linked.end()):
                span = _value_span(match)
                if _is_secret(kind, form, text, (start, end), span, match.lastindex != _BARE):
                    yield Secret(*span, PASSWORD if kind == PASSWORD else "secret")
                break


def _names(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each name that has a hint in it."""
    if len(lowered) != len(text):  # A few letters change their length with their case.
        lowered = "".join(each.lower()[0] for each in text)
    hint, rest = re.compile("|".join(HINTS)), re.compile(rf"[\w.-]{{0,{LONGEST_NAME}}}", re.A)
    end = 0
    while found := hint.search(lowered, end):
        before = text[max(found.start() - LONGEST_NAME, end) : found.start()]
        opening, closing = rest.match(before[::-1]), rest.match(text, found.end())
        assert opening and closing
        end = closing.end()
        yield found.start() - opening.end(), found.end() + len(closing[0].rstrip(".-"))


def _value_span(match: re.Match[str]) -> tuple[int, int]:
    start, end = match.span(match.lastindex or 0)
    if match.lastindex == _BARE:  # A bracket that it did not open, or a full stop, is not its own.
        value = match[_BARE].removesuffix(".")
        while value[-1:] in (")", "}", "]") and not set("({[") & set(value):
            value = value[:-1]
        end = start + len(value)
    return start, end


def _is_secret(
    kind: str, form: str, text: str, name: tuple[int, int], span: tuple[int, int], quoted: bool
) -> bool:
    link, value = text[name[1] : span[0]], text[slice(*span)]
    if len(value) < (4 if kind == PASSWORD else 8) or values.is_stand_in(value):
        return False
    is_option = text[name[0]] == "-" and link == "=" and "(" not in value
    is_element = text.startswith("</", span[1])
    is_code = not (quoted or is_option or is_element) and values.is_expression(value)
    if is_code or values.names_something(value):
        return False
    if quoted and kind != UNSURE and values.is_jumble(value):
        return True
    if values.is_random(value) and " " not in value:
        return kind != UNSURE or form != SPOKEN or text[name[0]] == "-"
    if kind == UNSURE:
        return False
    if form == SPOKEN and text[max(name[0] - 4, 0) : name[0]] == "ENV ":
        return True
    if text[slice(*name)] in ("pass", "Pass") and (form == SPOKEN or not set(link) & set("=:")):
        return False  # It is the verb.
    if form == SPOKEN and not (quoted and kind == PASSWORD and " " in value):
        is_phrase = re.fullmatch(r"[a-z]+(?:-[a-z]+){3,}", value)
        is_odd = values.is_mixed(value) or (kind == PASSWORD and bool(is_phrase))
        is_odd = is_odd and len(value) >= 6 and not re.search(r"[()= ]|^-", value)
        is_odd = is_odd and (kind == PASSWORD or not re.search(r"[A-Za-z]{8}|_", value))
        return is_odd and (kind == PASSWORD or text[name[0]] == "-" or len(value) >= 12)
    if quoted:
        return _is_secret_literal(kind, value)
    is_long_and_numbered = re.fullmatch(r"[^\W_]{8,}\d", value) and not re.search(_LABEL, value)
    is_numbered = is_long_and_numbered or re.search(r"\d\d$", value)
    is_variable = values.is_identifier(value) and not is_numbered
    if values.is_mixed(value) and not is_variable:
        return True
    return _is_setting(kind, text, name, span)


def _is_secret_literal(kind: str, value: str) -> bool:
    is_label = re.search(_LABEL, value)
    if " " in value:  # A passphrase, unless it is a sentence for people.
        if is_label or re.search(_SENTENCE, value):
            return False
        if kind == PASSWORD and value.count(" ") == 1:
            return all(re.search(r"\d", word) for word in value.split())
        is_phrase = re.fullmatch(r"[a-z]+(?: [a-z\d]+){2,7}", value)
        return bool(is_phrase) and (kind == PASSWORD or value.count(" ") >= 3)
    if values.is_mixed(value) and not re.fullmatch(r"[a-z]+:[a-z\d_.-]+", value):
        return True
    if re.fullmatch(r"[A-Z_]+|[\w-]*(?:[.:][\w-]+)+|--.*", value) or (is_label and len(value) < 20):
        return False
    return kind == PASSWORD or (len(value) >= 20 and not values.is_identifier(value))


def _is_setting(kind: str, text: str, name: tuple[int, int], span: tuple[int, int]) -> bool:
    """A bare word is a variable in code, and the secret itself in a shell or a settings file."""
    link, value = text[name[1] : span[0]], text[slice(*span)]
    before, after = text[max(name[0] - 1, 0) : name[0]], text[span[1] : span[1] + 1]
    if after in (",", ")") or re.fullmatch(r"[A-Z_]+", value):
        return False
    if kind != PASSWORD and (value.isdigit() or (values.is_identifier(value) and "_" in value)):
        return False
    is_variable = text[slice(*name)].isupper()
    if "value" in link.lower():
        return True
    if link in ("=", ":-", ":=") or link.endswith(">"):
        return is_variable or before in (";", "&", "?", "<") or text[name[0]] == "-"
    ends_line = after in ("", "\n", "\r")
    is_phrase = bool(re.fullmatch(r"[^\W_]+(?:-[^\W_]+){2,}", value))
    is_yaml = ":" in link and "=" not in link and (is_variable or kind == PASSWORD)
    return ends_line and (is_phrase or (is_yaml and bool(re.fullmatch(r"[a-z\d]+|\w+\d", value))))
