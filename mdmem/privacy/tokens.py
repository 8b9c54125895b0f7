"""Secrets whose own format gives them away.

A rule is compiled only if its hint is in the text, as hooks must be quick.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """Lowercase substrings. A text with none of them cannot match."""
    pattern: str
    """The secret is its last group that matched, or else all of it."""


def _prefixed(kind: str, prefixes: str, rest: str) -> Rule:
    names = prefixes.split()
    starts_word = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[0-9A-F]{2})|(?<=[\[\d]m))"
    pattern = rf"{starts_word}(?:{'|'.join(map(re.escape, names))}){rest}"
    return Rule(kind, tuple(name.lower() for name in names), pattern)


_KEY_BLOCK = r"-----BEGIN[A-Z0-9 ]{1,30}PRIVATE KEY(?: BLOCK)?-----"
# A key that was cut short ends where its base64 does.
BLOCK = Rule(
    "private key",
    ("private key",),
    rf"(?s){_KEY_BLOCK}(?:(?:(?!-----).){{40,20000}}?-----END[A-Z0-9 ]{{1,40}}-----"
    r"|(?>(?:(?>(?:\s|\\[rn])+)[A-Za-z0-9+/=]{16,}+)+))",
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
    _prefixed("Mapbox token", "sk.eyJ", r"[\w-]{20,}\.[\w-]{16,}"),
    _prefixed("registry token", "eyJhdXRocyI6", r"[\w+/=]{40,}"),  # {"auths": in base64.
    Rule("JWT", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}"),
    Rule("Telegram token", (":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    Rule("webhook", ("hooks.slack.com",), r"hooks\.slack\.com/\w+/([\w/]{20,})"),
    Rule("webhook", ("/api/webhooks/",), r"/api/webhooks/\d{15,}/([\w-]{40,})"),
)


def matches(rule: Rule, text: str, lowered: str) -> Iterator[Secret]:
    if any(hint in lowered for hint in rule.hints):
        for match in re.finditer(rule.pattern, text):
            yield Secret(*match.span(match.lastindex or 0), rule.kind)


def find_tokens(text: str) -> list[Secret]:
    """Return them in order. A signed address is none: clipped pages are full of expired ones."""
    lowered = text.lower()
    return sorted(secret for rule in _FORMATS for secret in matches(rule, text, lowered))


def without_tokens(text: str, replacement: str = "") -> str:
    pieces, done = [], 0
    for start, end, _ in find_tokens(text):
        if start >= done:
            pieces += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
