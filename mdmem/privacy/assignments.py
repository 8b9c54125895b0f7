"""Secrets that follow a telling name, in the syntax of code, settings, commands or prose."""

import re
from collections.abc import Iterator
from functools import cache

from mdmem.privacy import values
from mdmem.privacy.names import HINTS, PASSWORD, UNSURE, kind_of
from mdmem.privacy.tokens import Secret, Span

LONGEST_NAME, LONGEST_LINK, LONGEST_VALUE = 80, 220, 2000
MOST_NAMES_IN_VALUE = 3
"""A bare value is judged only as far as this many more names, or `a=b=c=…` would be quadratic."""
_LETTER = r"""(?:[^\s"'`,;&\\<]|&(?!\w+=|[&\s]))"""
_LETTERS = f"(?>{_LETTER}+)"
VALUE = (
    r"""(?:[bru@]?"((?>(?:[^"\\\n]|\\.){1,2000}))"|[bru]?'((?>(?:[^'\\\n]|\\.|''){1,2000}))'"""
    # These have no escapes, or are themselves inside a literal.
    r"""|[bru@]?\\?"((?>(?:\\\\\\"|[^"\\\n]|\\[^"\n]){1,2000}))\\?"|[bru]?'([^'\n]{1,2000}+)'"""
    rf"|`([^`\s]{{1,2000}}+)`|((?>{_LETTER}{{1,2000}})))"
)
"""A literal in one of three kinds of quotes, or in the last group a bare word."""
_BARE = 6
_OPENING_QUOTE = r"""[bru@]?\\?["'`]"""
_NEXT_FIELD = r"[\w.-]{1,40}[=:]|[A-Z][a-z]+(?: [A-Za-z][a-z]+| ID){1,2}="
# Signs that end a value in code, but are part of it in a settings file.
_INNER_SIGN = rf"""[,;]++(?!{_NEXT_FIELD})|<(?!/|br\b)|\\(?![nrtu])|["'`](?=[^\W_])"""
_WHOLE_WORD = rf"{_LETTERS}(?>(?:(?:{_INNER_SIGN}){_LETTERS})*)"
_WITH_FIELD = r"([^\s,;]{1,200}+)[,;](?![A-Z_]{3,40}=)\w{1,40}[=:]\S{0,200}+(?= *+(?:[\r\n#]|\Z))"
_LABEL = r"(?i)pass(?:word|phrase)|secret|token|\bkey|auth"
_SENTENCE = r"\b(?:must|should|cannot|can't|not|too|required|invalid|please|mot de passe)\b"
_SIGNS = frozenset("=:>\"'`-_!@#$%^&*+~0123456789")
_CLOSED = r"""(?:\\?["'`]|\*\*)?[\])]?"""
_TYPE = r"(?:: ?[&\w][\w<>\[\]|&' .?]{0,30}| +(?:string|\[\]byte)| \{ get;[ \w;]{0,20}\})?"
_WRAPPED = r"(?:(?:new )?[\w.:\[\]]{0,20}(?:byte|from|Secret|SecretStr|String|Some)\()?"
_ALONE = r"\S{1,2000}+(?<!:) *+(?:[\r\n#]|\Z)"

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
    # A value that stands alone on the next line, indented.
    (SPOKEN, "\n", rf"{_CLOSED} ?[:=](?: [|>\\][+-]?)? *+\r?\n[ \t]++(?={_ALONE})"),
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
    names = list(_names(text, lowered))
    done = 0
    for at, (start, end) in enumerate(names):
        if end < done:
            continue
        # Plain words after a name are prose, and most prompts need no pattern compiled.
        ahead = text[end : end + LONGEST_LINK].partition("\n")[0]
        if _SIGNS.isdisjoint(ahead) and text[end : end + 1] != "\n":
            continue
        if not (kind := kind_of(text[start:end])):
            continue
        further = at + MOST_NAMES_IN_VALUE + 1
        limit = names[further][0] if further < len(names) else len(text)
        if span := _secret_after(kind, text, (start, end), limit):
            yield Secret(*span, PASSWORD if kind == PASSWORD else "secret")
            done = span[1]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile on first use, with a quicker look-up than that of `re`."""
    return re.compile(pattern)


def _secret_after(kind: str, text: str, name: Span, limit: int) -> Span | None:
    """Return the span of the name's value if it is a secret. A bare one is judged to `limit`."""
    ahead = text[name[1] : name[1] + LONGEST_LINK]
    for form, hint, link in _LINKS:
        linked = _compiled(link).match(text, name[1]) if hint in ahead else None
        if not linked:
            continue
        start = linked.end()
        is_quoted = _compiled(_OPENING_QUOTE).match(text, start)
        end = len(text) if is_quoted else max(limit, start + values.LEAST_RANDOM)
        match = _compiled(VALUE).match(text, start, end)
        if not match:
            continue
        if match.lastindex == _BARE:
            return _bare_secret(kind, form, text, name, match)
        span = match.span(match.lastindex or 0)
        return span if _is_secret(kind, form, text, name, span, quoted=True) else None
    return None


def _bare_secret(kind: str, form: str, text: str, name: Span, word: re.Match[str]) -> Span | None:
    start = word.start()
    if kind == PASSWORD and (line := _whole_variable(text, name, start)):
        return line
    is_argument = text.endswith(("(", ",", "{"), 0, name[0])
    whole = _compiled(_LETTERS if is_argument or kind == UNSURE else _WHOLE_WORD)
    span = _trimmed(word)
    if not _is_secret(kind, form, text, name, span, quoted=False):
        longer = whole.match(text, start, min(word.endpos, start + LONGEST_VALUE))
        if not longer or longer.end() == word.end() or _is_code(word[0]):
            return None
        if not _is_secret(kind, form, text, name, _trimmed(longer), quoted=False):
            return None
    return _trimmed(whole.match(text, start) or word)


def _whole_variable(text: str, name: Span, start: int) -> Span | None:
    """Return the value of a line that is only `NAME=value`, where `;a=` starts no other field."""
    before = text[max(name[0] - LONGEST_NAME, 0) : name[0]].rpartition("\n")[2]
    is_variable = text[slice(*name)].isupper() and text[name[1] : start] == "="
    if not is_variable or before.strip() not in ("", "export"):
        return None
    value = _compiled(_WITH_FIELD).match(text, start)
    if not value or _is_code(value[1]) or values.is_stand_in(value[1]):
        return None
    return value.span()


def _is_code(word: str) -> bool:
    is_variable = word.startswith("$") and values.is_stand_in(word)
    return is_variable or values.names_something(word) or values.is_expression(word)


def _names(text: str, lowered: str) -> Iterator[Span]:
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


def _trimmed(word: re.Match[str]) -> Span:
    """Return a bare word's span without a full stop, or brackets that it did not open."""
    value = word[0].removesuffix(".")
    if set("({[").isdisjoint(value):
        value = value.rstrip(")}]")
    return word.start(), word.start() + len(value)


def _is_secret(kind: str, form: str, text: str, name: Span, span: Span, *, quoted: bool) -> bool:
    link, value = text[name[1] : span[0]], text[slice(*span)]
    if len(value) < (4 if kind == PASSWORD else 8) or values.is_stand_in(value):
        return False
    is_option = text[name[0]] == "-" and link == "=" and "(" not in value
    is_element = text.startswith("</", span[1])
    is_code = not (quoted or is_option or is_element) and values.is_expression(value)
    if is_code or values.names_something(value) or _is_public(kind, form, text, name, value):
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
        is_told = link.strip() and re.fullmatch(r"[A-Z][a-z]+!", value)
        is_mixed = values.is_mixed(value) if quoted or is_told else not values.is_prose(value)
        is_odd = is_mixed or (kind == PASSWORD and bool(is_phrase))
        is_odd = is_odd and len(value) >= 6 and not re.search(r"[()= ]|^-", value)
        is_odd = is_odd and (kind == PASSWORD or not re.search(r"[A-Za-z]{8}|_", value))
        return is_odd and (kind == PASSWORD or text[name[0]] == "-" or len(value) >= 12)
    if quoted:
        return _is_secret_literal(kind, value)
    if ":" in link and value.endswith("**") and values.is_prose(value):
        return False  # It is a word in bold.
    is_long_and_numbered = re.fullmatch(r"[^\W_]{8,}\d", value) and not re.search(_LABEL, value)
    is_numbered = is_long_and_numbered or re.search(r"\d\d$", value)
    is_variable = values.is_identifier(value) and not is_numbered
    if values.is_mixed(value) and not is_variable:
        return True
    return _is_setting(kind, text, name, span)


def _is_public(kind: str, form: str, text: str, name: Span, value: str) -> bool:
    """Say whether the name and the value are those of something that only sounds secret."""
    word = text[slice(*name)]
    before = text[max(name[0] - 40, 0) : name[0]].rpartition("\n")[2]
    if word in ("auth", "Auth"):  # In prose it is a feature, which has commits and products.
        follows_word = text[name[1]] == ":" and re.search(r"[a-z]{3} $", before)
        is_in_sentence = form == SPOKEN or follows_word
        is_commit = is_in_sentence and re.fullmatch(r"[\da-f]{7,12}|[\da-f]{40}", value)
        return bool(is_commit or re.fullmatch(r"[A-Z][A-Za-z]+\d[\d.]*", value))
    if word.lower().endswith("signingkey") and form == SPOKEN:  # Git's setting for a GPG key's id.
        return bool(re.fullmatch(r"[\dA-F]{16}|[\dA-F]{40}", value))
    return kind == UNSURE and "cache " in before.lower()


def _is_secret_literal(kind: str, value: str) -> bool:
    is_label = re.search(_LABEL, value)
    if " " in value:  # A passphrase, unless it is a sentence for people.
        if is_label or re.search(_SENTENCE, value):
            return False
        if kind == PASSWORD and value.count(" ") == 1:
            return _has_odd_words(value) or all(re.search(r"\d", word) for word in value.split())
        if kind == PASSWORD and _has_odd_words(value):
            return True
        is_phrase = re.fullmatch(r"[a-z]+(?: [a-z\d]+){2,7}", value)
        return bool(is_phrase) and (kind == PASSWORD or value.count(" ") >= 3)
    if values.is_mixed(value) and not re.fullmatch(r"[a-z]+:[a-z\d_.-]+", value):
        return True
    if re.fullmatch(r"[A-Z_]+|[\w-]*(?:[.:][\w-]+)+|--.*", value) or (is_label and len(value) < 20):
        return False
    return kind == PASSWORD or (len(value) >= 20 and not values.is_identifier(value))


def _has_odd_words(value: str) -> bool:
    """Say whether a third of it is in words with a digit or a sign after a letter."""
    odd = [word for word in value.split() if re.search(r"[A-Za-z](?:\d|[!@#$%^&*+?~]\w)", word)]
    return len("".join(odd)) >= len(value) / 3


def _is_setting(kind: str, text: str, name: Span, span: Span) -> bool:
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
