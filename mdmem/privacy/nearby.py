"""Secrets that no name marks: words of a telling form, above all near talk of logins or keys."""

import re
from collections.abc import Iterator

from mdmem.privacy import values
from mdmem.privacy.tokens import Secret

_PASSWORD_WORDS = (
    *("assw", "passphrase", "pwd", "senha", "contraseña", "mot de passe", "kennwort", "пароль"),
    *("密码", "パスワード"),
)
_OF_PASSWORDS = (
    *_PASSWORD_WORDS,
    *("login", "log in", "sign in", "cred", "connect(", "crypt", "keystore", "pdo", "/user:"),
    *("add_user", "sudo"),
)
_OF_KEYS = ("secret", "token", "key", "appid", "totp", " pat ", "hmac", "auth", "admin", "account")
_NO_SECRET = (
    r"(?i)sha\d|h1:|hash|digest|commit|sum\b|integrity|fingerprint|pub|cache|(?:\b|_)ids?\b"
    r"|(?-i:[a-z]I[dD]\b)|etag|nonce|cursor|base64|b64|hex|ciphertext"
    r"|using \w*[rd]sa key |user\.signingkey|site-verification|- task: "
)
_ADDRESS = r"\.[a-z]{2,4}/|\?\w+$|/[\w.-]+@[\da-f]{40}$"
_WORD = r"(?>(?:[A-Za-z0-9!#$%*+@^~_/.?>-]|&(?!\w{1,40}+=)){8,})=*+"
_BASE64 = r"[A-Za-z0-9+/]*+"
# What leads up to a value when someone hands it over, as in "it's now `…`".
_HANDED_OVER = (
    r"(?i)(?:(?:\b(?:is|was|be|it's|now|use|try|instead|es|est|ist|é)|[是为は])[: ]*|[:=\uff1a] *"
    r"|(?:->|→|\w's) *)"
    r"""["'`*]*$"""
)
_PASSWORD_COLUMN = r"(?:^|,|\| )password *[,|\r\n]"
_AFTER_USER = (
    r"(?i)(?:(?:log ?in|sign in|creds|credentials) (?:as|with|is|are) \S+ (?:and|with|using)"
    r"|(?:creds:|credentials:|add_user) \S+|/user:\S+|-u) $"
)
# The whole of a literal, or of a setting's value.
_VALUE = rf"""(?:(?<=["'])|(?<=[=:] )|(?<==))({_WORD})(?=["'\r\n]|$)"""
REACH = LONGEST_WORD = 200
LEAST_BLOB = 40
LEAST_RANDOM, LONGEST_RANDOM = 20, 100


def find_nearby(text: str, lowered: str) -> Iterator[Secret]:
    hints = [hint for hint in (*_OF_PASSWORDS, *_OF_KEYS) if hint in lowered]
    done = run_end = 0
    is_chance = False
    for talk in re.finditer("|".join(map(re.escape, hints)), text, re.I) if hints else ():
        if talk.start() < done:
            continue
        if talk.start() >= run_end:
            run_end, is_chance = _run_at(text, talk.start())
        if is_chance:
            continue
        start, done = _surroundings(text, talk.start(), done)
        line = text[start:done].lower()
        of_passwords = any(hint in line for hint in _OF_PASSWORDS)
        for word in re.compile(_WORD).finditer(text, start, done):
            if len(word[0]) > LONGEST_WORD:
                continue
            value = word[0].rstrip(".?").removesuffix("**").rstrip(".?")
            end = word.start() + len(value)
            before, after = _before(text, word.start()), text[end : end + 40].partition("\n")[0]
            is_in_blob = re.fullmatch(
                r"[\w+/-]{39}[\w+/\s-]?", text[max(word.start() - 40, 0) : word.start()]
            )
            is_the_talk = word.start() < talk.start() < word.end()
            if is_in_blob or (is_the_talk and value.isalnum()) or _is_harmless(value, before):
                continue
            if _is_mention(value, before, after, line):
                continue
            if _is_strong_password(value) or (of_passwords and _is_password(value, before)):
                yield Secret(word.start(), end, "password")
            elif _is_key(value, least=values.LEAST_RANDOM if of_passwords else LEAST_RANDOM):
                yield Secret(word.start(), end, "secret")


def find_unnamed(text: str) -> Iterator[Secret]:
    """Yield the values that could be little else, wherever they stand."""
    for match in re.finditer(_VALUE, text):
        value = match[1]
        if len(value) > LONGEST_WORD:
            continue
        value = value.removesuffix("**")
        # Hashes are in one case, and the ids of many services have a prefix.
        is_key = re.search("[a-z]", value) and re.search("[A-Z]", value) and "_" not in value[:8]
        is_key = is_key and re.search(r"\d", value) and _is_key(value, least=LEAST_RANDOM)
        is_secret = is_key or _is_strong_password(value)
        if is_secret and not _is_harmless(value, _before(text, match.start())):
            yield Secret(*match.span(1), "secret")


def _before(text: str, at: int) -> str:
    return text[max(at - 40, 0) : at].rpartition("\n")[2]


def _run_at(text: str, at: int) -> tuple[int, bool]:
    """Return where the letters at `at` end, and whether they are base64, which spells by chance."""
    run = re.compile(_BASE64)
    opening, closing = run.match(_before(text, at)[::-1]), run.match(text, at)
    assert opening and closing
    letters = text[at - opening.end() : closing.end()][:LONGEST_WORD]
    return closing.end(), len(letters) >= LEAST_BLOB and values.is_random(letters)


def _is_mention(value: str, before: str, after: str, line: str) -> bool:
    """Say whether it is a commit, or a product like `Chrome120`, that a sentence only mentions.

    Tokens and passwords have these forms too, but they are handed over or stand by themselves.
    """
    if re.fullmatch(r"[\da-f]{40}", value):
        if re.search(r"(?:^\W*\w+ |\.)login $", before) and not after.strip():
            return False  # A command or a setting that takes a token.
        nouns: tuple[str, ...] = (*_PASSWORD_WORDS, "token", "key", "secret", " pat ")
    elif _may_be_product(value, before):
        nouns = (*_PASSWORD_WORDS, "creds", "credentials")
    else:
        return False
    stands_alone = not before.strip() and not after.strip()
    if stands_alone or _is_set_apart(before) or re.search(_AFTER_USER, before):
        return False
    if re.search(r"""(?:=|= ?["']|["']: ?["']|\[["'])$""", before):
        return False
    is_in_column = before.endswith((",", "| ")) and re.search(_PASSWORD_COLUMN, line)
    if is_in_column:
        return False
    heads_sentence = before.rstrip("* ").endswith(":") and re.match(r" [a-z]", after)
    is_handed_over = re.search(_HANDED_OVER, before) and not heads_sentence
    is_named = before.lower().rstrip("\"'` ").endswith(nouns) or re.match(r"\W? as \w+ ", after)
    return not ((is_handed_over or is_named) and any(noun in line for noun in nouns))


def _may_be_product(value: str, before: str) -> bool:
    if re.search(r"(?i)\b(?:on|under|since|(?<!log )(?<!sign )in) $", before):
        value = value.removesuffix("!")
    digits_for_letters = re.findall(r"[A-Za-z][013-5][a-z]", value)
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*", value) and len(digits_for_letters) < 2
    return bool(is_plain) and not values.is_random(value)


def _is_set_apart(before: str) -> bool:
    """Say whether what follows is an argument, or the second half of a user and a password."""
    return bool(re.search(r"""(?:[,(] *["']|\w:|(?<!\S)(?<!\bon )[a-z]\S* / )$""", before))


def _is_harmless(value: str, before: str) -> bool:
    is_in_address = re.search(r"://\S*$", before) or re.search(_ADDRESS, value)
    is_code = values.is_made_of_words(value) or re.fullmatch(
        r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+", value
    )
    if is_in_address or (is_code and len(value) < 60) or values.is_stand_in(value):
        return True
    return bool(re.search(_NO_SECRET, before[-24:] + value[:7]))


def _surroundings(text: str, at: int, earliest: int) -> tuple[int, int]:
    """Return the span of the line at `at`, and of the next if this one leads up to it."""
    start = max(text.rfind("\n", max(at - REACH, 0), at) + 1, at - REACH, earliest)
    # It leads up to it as a prompt does, or a question, a command or the head of a table.
    leads_on = r"(?:(?<=[:|(?])|(?=\n {0,20}+\S{1,200}+ *(?:\n|$)))"
    rest = rf"[^\n]{{1,{REACH}}}+\S{{0,{REACH}}}+"
    line = re.compile(rf"{rest}(?:{leads_on}(?:\s++{rest}){{1,2}})?").match(text, at)
    assert line
    return start, line.end()


def _could_be_password(value: str) -> bool:
    is_other = re.search(r"[/>]|\.[a-z]{2,}|^[\W\d_]|%[\dA-F]{2}|@\D?\d+\.|^[^\d#]+#L?\d+$", value)
    is_other = is_other or re.fullmatch(r"[a-z-]+@v?\d\d?!?", value)  # A package and its version.
    is_standard = re.search(r"(?<!\d)(?:32|64|128|256|384|512|509|25519)(?!\d)", value)
    has_word = re.search(r"[a-z]{2}", value) and re.search(r"\d", value)
    return bool(has_word) and len(value) <= 40 and not is_other and not is_standard


def _is_strong_password(value: str) -> bool:
    """Say whether it has all that rules for passwords ask for: capitals, digits and signs."""
    has_all = re.search(r"[!#$%&*@^~]", value) and re.search(r"[A-Z]\w*[a-z]{2}", value)
    return bool(has_all) and len(value) >= 10 and _could_be_password(value)


def _is_password(value: str, before: str) -> bool:
    """Say whether it is made as people make passwords: a word, with digits or signs."""
    if not _could_be_password(value):
        return False
    if re.search(r"[!#$%&*@^~]", value):
        return True
    has_number = re.search(r"[^\d.]\d{2,4}$", value)
    digit_for_letter = re.search(r"[A-Za-z][013-5]{1,2}[a-z][A-Za-z]", value)
    if _is_set_apart(before) and "." not in value:
        return bool(has_number or digit_for_letter or re.search(r"[A-Z].*\d$", value))
    return bool((has_number or digit_for_letter) and re.match(r"[A-Z][a-z\d]{2}", value))


def _is_key(value: str, *, least: int) -> bool:
    is_path = value.startswith("/") or value.count("/") > len(value) / 12
    is_id = re.fullmatch(
        r"[a-z]{2,5}_0\w+|[\da-f-]{36}(?:/.*)?|0x[\dA-F]+|.*[a-z]-[a-z]+\d?-[\da-f-]+", value
    )
    fits = least <= len(value) <= LONGEST_RANDOM
    return fits and not is_path and not is_id and values.is_random(value)
