"""What the words of a name, such as `DB_PASSWORD_PROD` or `apiKey`, say about its value."""

import re
from functools import lru_cache

PASSWORD, SECRET = "password", "secret"
UNSURE = "unsure"
"""The name may be that of a secret, so only a random value is taken for one."""
HINTS = ("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "salt", "pepper", "sess")
"""Every name that `kind_of` knows has one of these in it, in lower case."""

_PASSWORD_WORD = (
    r"\w*(?:password|passwd|passphrase|passcode|pwd)|psk|\w{0,5}pw|(?!by|com|sur)\w*pass"
)
_SECRET_WORD = r"\w*(?:secret|token|authtok)|credentials?|creds|(?:master|basic)?auth|salt|pepper"
_KEY_USES = """
    api access secret private priv signing sign master encryption encrypt enc crypto license licence
    app application account auth client subscription shared admin service write hmac jwt aes server
    consumer deploy ingest integration routing unseal root storage webhook
"""
_OPEN_KEYS = (
    "public pub publishable cache sort partition foreign idempotency host site row lock gpg"
)
# Before "pass", these make it a pass over data.
_KINDS_OF_PASS = "single multi one two three first second third final low high band render"
# After the telling word, these leave the name one of a secret.
_VARIANTS = """
    prod production dev development stage staging test qa uat live local ci old new current previous
    primary secondary default backup admin root value val str string text plain raw base b hex data
    bytes ro rw v key confirm confirmation
"""
# These make it the name of something about a secret.
_ABOUT = """
    file path dir url uri endpoint name names id ids type kind field header param label prefix ref
    hash hashed hasher digest algorithm format length len size count limit min max policy pattern
    regex ttl expiry expires timeout age enabled required mode method provider env var user username
    email error message prompt version fingerprint checksum sha index class scheme command arn
"""


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


@lru_cache(maxsize=1024)
def kind_of(name: str) -> str | None:
    """Return `PASSWORD`, `SECRET` or `UNSURE`, or None for a name that is no secret's."""
    words = _words(name)
    for at in reversed(range(len(words))):
        if not (kind := _kind_at(words, at)):
            continue
        rest = words[at + 1 :]
        if set(rest) & set(_ABOUT.split()):
            return None
        if kind == UNSURE and at and (earlier := _kind_at(words, at - 1)):
            kind = earlier
        return kind if set(rest) <= set(_VARIANTS.split()) else UNSURE
    return None


def _kind_at(words: list[str], at: int) -> str | None:
    word, before = words[at], words[at - 1] if at else ""
    if not any(hint in word for hint in HINTS):
        return None
    if word == "pass" and before in _KINDS_OF_PASS.split():
        return None
    if re.fullmatch(_PASSWORD_WORD, word):
        return PASSWORD
    if re.fullmatch(_SECRET_WORD, word):
        return SECRET
    if word.endswith("key"):
        use = word.removesuffix("key") or before
        if use in _OPEN_KEYS.split():
            return None
        return SECRET if use in _KEY_USES.split() else UNSURE
    is_plural = word in ("keys", "tokens", "secrets", "passwords")
    return UNSURE if is_plural or word.endswith(("session", "sessid", "sessionid")) else None
