"""What the form of a value says: whether it is a stand-in, code, or could be a secret."""

import re
from itertools import pairwise

_STAND_IN = (
    # A variable, a template's field, or something that was masked already.
    r"^\$(?:[{(]|[A-Z_][A-Z_\d]*$|[a-z_][A-Za-z_]*$|\d$|env:)|^%(?:\w+%|\w|\(\w+\)s)$|\{\{|\$\{|^[#@]\{"
    r"|^<[^>]*>?$|^\{.*\}$|^\[.*\]$|^!(?:[A-Z][a-z]+|vault|secret)$|\*\*\*|…|\.\.\.|^[\W_]*$"
    # An address or a file.
    r"|^[\w+]+://|^[~.]{0,2}/[a-z_.-]+(?:/|$)|^[\w./-]+\.(?:pem|key|json|txt|crt|ya?ml|p12|env)$"
    # A few x's in the middle of a value may be there by chance.
    r"|x{6}|X{6}|(?:xxxx|XXXX)$|(?<![^\W_])(?:x{3,5}|X{3,5})(?![^\W_])"
    r"|(?i:^(?:your|my|some|the|insert|enter)[a-z_ -]+$|example|placeholder|redacted"
    r"|^(?:true|false|null|none|nil|undefined|yes|change_?-?me|required|optional|include|omit)$)"
)
_TYPE_OR_NAME = (
    r"(?i)(?:str(?:ing)?|bytes|bool(?:ean)?|int|any|text|number|object|value|self|this|await|new)\W?"
    r"|(?:\w*[_-])?(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|auth)s?\W?"
)
_EXPRESSION = (
    r"[&*!@]?[\w.:$?>-]+(?:[(\[{<].*[)\]}>]\W?|[(\[{]\W?[a-z_]*)|[&*@$]?[A-Za-z_]\w*(?:(?:\??\.|::|->)"
    r"[A-Za-z_]\w*)+\W?|[(\[{].*|[A-Za-z_][\w.]{2,}[()][\w.]*[=()].*"
)
_IDENTIFIER = (
    r"[&*@:]?_*(?:[A-Za-z][a-z]*+(?>(?:(?:[A-Z]{2,})?[A-Z][a-z]++)*)(?:[A-Z]{2,})?|[A-Z]+)\d{0,3}"
)
LEAST_RANDOM = 16


def is_stand_in(value: str) -> bool:
    return bool(re.search(_STAND_IN, value))


def names_something(value: str) -> bool:
    """Say whether it is a type, or the name of a secret in place of one."""
    return bool(re.fullmatch(_TYPE_OR_NAME, value)) and not is_mixed(value)


def is_expression(value: str) -> bool:
    if any(map(is_made_of_words, re.split(r"[.(]", value))):
        return value.replace(".", "").replace("(", "").isidentifier() and len(value) >= LEAST_RANDOM
    return bool(re.fullmatch(_EXPRESSION, value)) and not is_random(value)


def is_identifier(value: str) -> bool:
    """Say whether it reads as the name of a variable, such as `hashed` or `new_pw2`."""
    return all(re.fullmatch(_IDENTIFIER, part) for part in value.split("_") if part)


def is_made_of_words(value: str) -> bool:
    """Say whether it is a name in camel case, such as `X25519PrivateKey`, digits or not."""
    words = [each for each in re.findall(r"[A-Z][a-z]{2,}", value) if re.search("[aeiouy]", each)]
    is_name = re.fullmatch(r"[A-Za-z]\w*[A-Za-z]|[A-Za-z]+[A-Z][a-z]\d+", value) and len(words) > 1
    # Small letters after a digit belong to no word.
    is_name = is_name and not re.search(r"\d\d[a-z]", value)
    letters = "".join(words)
    can_be_said = len(re.findall("(?i)[aeiouy]", letters)) >= len(letters) / 4
    is_long = any(len(word) >= 5 for word in words) and len(letters) >= len(value) * 0.35
    return bool(is_name) and can_be_said and is_long


def is_mixed(value: str) -> bool:
    """Say whether it has letters and also digits or signs, as passwords are made to."""
    return bool(re.search(r"[^\W\d_]", value) and re.search(r"[\d!@#$%^&*+=?~]", value))


def is_prose(value: str) -> bool:
    """Say whether it is a word with a sentence's marks, a version, or like `SHA256-hashed`."""
    word = value.strip("*_~:?!")
    is_description = re.fullmatch(r"[\w.]+-(?:[a-z]{3,}ed|only|specific)", word)
    is_version = re.fullmatch(r"v?\d+(?:\.\d+)+(?:-[a-z]+[\d.]*)?", word)
    return not is_mixed(word) or bool(is_description or is_version)


def is_jumble(value: str) -> bool:
    """Say whether it was drawn from all the keys of a keyboard, signs included."""
    signs = set(re.findall(r"[^\w\s]", value))
    return len(signs) >= 6 and len(value) >= 20 and not re.search(r"[a-z]{5}|\\[dsw]", value)


def is_random(value: str) -> bool:
    """Say whether it looks drawn by a machine: it keeps changing between kinds of character."""
    if re.fullmatch(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", value):
        return True
    for run in re.findall(rf"[A-Za-z0-9+/]{{{LEAST_RANDOM},}}", value):
        kinds = [(each.isdigit(), each.isupper()) for each in run]
        changes = sum(one != other for one, other in pairwise(kinds))
        # Words in camel case change often too, but are mostly runs of small letters.
        in_words = sum(map(len, re.findall(r"[a-z]{4,}", re.sub(r"[a-f]{4,}", "", run))))
        has_digit = any(digit for digit, _ in kinds)
        if changes >= len(run) / (5 if has_digit else 2.5) and in_words < len(run) * 0.5:
            return True
    return False
