"""Finding secrets in text. A rule is compiled only if its hint is there, as hooks must be quick."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class _Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """In lowercase. A text with none of them cannot match."""
    pattern: str
    """The secret is its last group that matched, or else all of it."""


def _prefixed(kind: str, prefixes: str, rest: str) -> _Rule:
    names = prefixes.split()
    pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:{'|'.join(map(re.escape, names))}){rest}"
    return _Rule(kind, tuple(name.lower() for name in names), pattern)


_KEY_BLOCK = r"-----BEGIN[A-Z0-9 ]{1,30}PRIVATE KEY(?: BLOCK)?-----"
# A key that was cut short ends where its base64 does.
BLOCK = _Rule(
    "private key",
    ("private key",),
    rf"(?s){_KEY_BLOCK}(?:(?:(?!-----).){{40,20000}}?-----END[A-Z0-9 ]{{1,40}}-----"
    r"|(?:(?:\s|\\[rn])++[A-Za-z0-9+/=]{16,}+)++)",
)
_WITH_DIGIT = r"(?=[\w-]{0,80}\d)"
_FORMATS = (
    BLOCK,
    _prefixed("AWS key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{20,}"),
    _prefixed("GitLab token", "glpat- gldt- glrt- glptt-", r"[\w.-]{19,}[\w-]"),
    _prefixed("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", r"\d[\w-]{10,}"),
    _prefixed("API key", "sk-", r"(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{20,}"),
    _prefixed("API key", "gsk_ xai- pplx- r8_ hf_ lin_api_ ntn_", r"[A-Za-z0-9]{30,}"),
    _prefixed("Google key", "AIza GOCSPX- ya29.", r"[\w-]{24,}"),
    _prefixed("Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    _prefixed("registry token", "npm_", r"[A-Za-z0-9]{36,}"),
    _prefixed("registry token", "pypi-AgE dckr_pat_", r"[\w-]{24,}"),
    _prefixed("cloud token", "dop_v1_ shpat_ shpss_ dapi rubygems_ sbp_", r"[0-9a-f]{32,}"),
    _prefixed("cloud token", "hvs. tskey- glsa_ sntrys_ ATATT3", rf"{_WITH_DIGIT}[\w=-]{{24,}}"),
    _prefixed("SendGrid key", "SG.", r"[\w-]{16,}\.[\w-]{16,}"),
    _prefixed("age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    _Rule("JWT", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}"),
    _Rule("Telegram token", (":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    _Rule("webhook", ("hooks.slack.com",), r"hooks\.slack\.com/\w+/([\w/]{20,})"),
    _Rule("webhook", ("/api/webhooks/",), r"/api/webhooks/\d{15,}/([\w-]{40,})"),
    _Rule("signature", ("sig=", "signature="), r"(?i)[?&][\w-]{0,8}sig(?:nature)?=([\w%+/=]{24,})"),
)
_VALUE = (
    r"""(?:\\?"([^"\\\n]++)\\?"|'([^'\n]++)'|`([^`\s]++)`"""
    r"""|((?:[^\s"'`,;&\\<]|&(?!\w+=|[&\s]))++))"""
)
_PASSWORD = "password passwd passphrase _pass _pwd pgpass"
_NAMES = (
    f"{_PASSWORD} secret token credential credentials _auth apikey _key api-key accesskey"
    " access-key secretkey secret-key secret_key_base privatekey accountkey key-data"
)
# Here only the surroundings say that it is a secret, so the value must look like one.
_STATED = (
    _Rule("password", ("://",), r"://[^\s/:@]{0,100}+:([^\s/]{1,200})@[\w\[]"),
    _Rule("password", ("curl",), r"""\s(?:-u|--user)[ =]["']?[^\s:]{1,100}:([^\s"']+)"""),
    _Rule("password", ("mysql",), r"""mysql\w*\b[^\n|;]{0,200}?\s-p["']?([^\s"']+)"""),
    _Rule("password", ("sshpass",), rf"sshpass\s+-p\s*{_VALUE}"),
    _Rule(
        "password", (" login ", "mongosh "), rf"(?: login|mongosh)[^\n|;]{{0,200}}? -p +{_VALUE}"
    ),
    _Rule("password", ("redis-cli",), rf"redis-cli[^\n|;]{{0,200}}? -a +{_VALUE}"),
    _Rule("token", ("bearer",), r"(?i)\bbearer +(?=[a-z._-]{0,40}\d)([\w.~+/=-]{12,})"),
    _Rule(
        "token", ("authorization",), r"""(?i)authorization["': =]+(?:basic|token) +([\w+/=-]{8,})"""
    ),
    _Rule("cookie", ("cookie:",), r"""(?i)cookie: *([\w.-]{1,60}=[^\n"']{16,})"""),
)
_ASSIGNED = r"""((?:\\?["']|\*\*)?\]?[ \t]*+(?:=>|:=|[:=])(?:\*\*)?[ \t]*+|>| is | +)""" + _VALUE
_PLACEHOLDER = (
    r"^\$(?:[{(]|[A-Z_][A-Z_\d]*$|[a-z_]+$)|^%(?:\w+%|s|\(\w+\)s)$|^[<{\[(]|^#\{|^\w+://|\*\*\*|…"
    r"|\.\.\.|^[~.]{0,2}/[a-z_.-]+(?:/|$)|(?i:xxxxx|^xxx|^(?:your|my)[a-z_ -]+$|example|placeholder"
    r"|^(?:pass|password|passwd|secret|token|true|false|null|none|nil|string|changeme)$)"
)
_CODE = (
    r"^[\w.:]+[(\[{](?:.*[)\]}]\W?|\W?[a-z_]*)$|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W?$"
    r"|^[a-zA-Z]{1,20}\d?(?:_[a-zA-Z]+\d?)+$"
)


def _span(match: re.Match[str]) -> tuple[int, int]:
    return match.span(match.lastindex or 0)


def matches(rule: _Rule, text: str, lowered: str) -> Iterator[Secret]:
    if any(hint in lowered for hint in rule.hints):
        yield from (Secret(*_span(m), rule.kind) for m in re.finditer(rule.pattern, text))


def _is_assigned_secret(name: str, match: re.Match[str]) -> bool:
    sign, value, quoted = match[1], match[match.lastindex or 0], match.lastindex != 5
    is_password, in_capitals = name in _PASSWORD.split(), match[0][: len(name)].isupper()
    if re.search(_PLACEHOLDER, value) or len(value) < (4 if is_password else 8):
        return False
    mixed = bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
    is_code = not quoted and re.search(_CODE, value)
    before = match.string[max(match.start() - 30, 0) : match.start()]
    if sign == ">":  # In XML.
        return bool(re.search(r"<[\w.-]*$", before)) and (is_password or mixed)
    if not sign.strip() or sign == " is ":  # Prose, or a flag and its argument.
        odd = mixed and len(value) >= (6 if is_password else 20) and not is_code
        return odd and bool(is_password or sign.strip() or re.search(r"--[\w-]*$", before))
    if name == "_key" and not re.search(r"(?i)(api|access|secret|private|signing|master)$", before):
        return mixed and len(value) >= 20 and not is_code and " " not in value
    if quoted:
        return is_password or (" " not in value and (mixed or len(value) >= 20))
    if in_capitals and (sign == "=" or before[-1:] == "_" or name[0] == "_"):  # A variable.
        return not re.search(r"^[a-z.]+[(\[]|^[a-z]+\.env", value) and (
            is_password or not value.isdigit()
        )
    return not is_code and (mixed or len(value) >= 24 or (is_password and sign == "="))


def find_secrets(text: str) -> list[Secret]:
    """In order. They may overlap."""
    lowered = text.lower()
    found = [secret for rule in _FORMATS for secret in matches(rule, text, lowered)]
    stated = (secret for rule in _STATED for secret in matches(rule, text, lowered))
    found += [each for each in stated if not re.search(_PLACEHOLDER, text[each.start : each.end])]
    for name in (name for name in _NAMES.split() if name in lowered):
        assigned = re.finditer(f"(?i:{name}){_ASSIGNED}", text)
        kind = "password" if name in _PASSWORD.split() else "secret"
        found += [Secret(*_span(m), kind) for m in assigned if _is_assigned_secret(name, m)]
    return sorted(found, key=lambda each: each.start)
