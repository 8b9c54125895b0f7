"""The lines that tell what a failure was, and the form in which it is known again."""

import re
from collections.abc import Iterable, Iterator

MOST_LINES = 4
LONGEST_LINE = 240
SHORT_MESSAGE_LINES = 10
SCANNED_CHARACTERS = 200_000
# A message this long says what went wrong, even if it names nothing.
ENOUGH_WORDS = 7
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# What clients put around a command's output.
_FRAME = re.compile(
    r"(?im)^(?:Output: ?|</?untrusted_context>|(?:Error: )?Exit code.*|Process (?:Group|exited).*"
    r"|(?:Chunk ID|Wall time|Original token count):.*)"
)
_ERROR = re.compile(
    r"^E {2,}\S|^FAILED \S|^CONFLICT|^! \[|^--- FAIL|^not ok |^✖ "
    r"|\b\w*(?:Error|Exception)\b(?::|$| \[)"
    r"|(?i:\berr(?:or)?\b(?:\[\w+\]| \w+\d+)?[:!]|^(?:npm )?error\b|\bfatal\b|\bpanic(?::|ked)"
    r"|\b(?:undefined (?:reference|symbol)|multiple definition|not found|no such file|cannot find"
    r"|permission denied|segmentation fault|connection refused|no rule to make|missing separator)"
    r"|assertion.{0,200} failed)|\.go:\d+:\d+: "
)
# What tools say of every failure, and the source lines that a traceback quotes.
_BOILERPLATE = re.compile(
    r"^(?:={3}|_{3}|!{3}|>|at |File \"|raise |throw |except |hint:|help:|note:|\d* *\|)|warning:"
    r"|\*\*\* \[|^collect2"
    r"|^npm (?:error|ERR!)(?:$| (?:code"
    r"|errno|syscall|path|command|Lifecycle|workspace|location|A complete|Log files|To see)\b)"
    r"|could not compile|aborting due to|to rerun pass|failed to push some|linker command failed"
    r"|while importing test module|^E  \+ +(?:where|and) |\busage: |^ERROR \S+$|^\S+:\d+: \w+$"
)
# The label under a compiler's caret, or a value that an assertion compared.
_DETAIL = re.compile(r"\|[ |_-]*\^+ +(\w.*)|^((?:left|right|[Ee]xpected|[Rr]eceived|actual):.*)")
_SOURCE = re.compile(r"\d+ +\| +(\S.*)")
_FILE = r"[\w@+-][\w.@+-]{0,200}+"
_VARYING = (
    (r"^(?:E +|npm (?:error|ERR!) +)|\bthread '[^']*'(?: \(\d+\))?", ""),
    (r"(?<!\S)\S{0,200}\(\.[\w.$]+\+0x\w+\):?", ""),  # A linker's place.
    (r"(?<![\w.@+~:-])(?:[A-Za-z]:|\w+://)?(?>(?:[\w.@+~-]{0,200}+[/\\])+)", ""),  # Folders.
    (rf"{_FILE}(?::\d+){{1,2}}\b:?|{_FILE}\(\d+,\d+\):?", ""),  # A file with its line.
    (r"^[\w.+-]{1,200}\.\w{1,5}: | [\w.+-]{1,200}\.\w{1,5}::| (?:in|at) [\w.+-]+\.\w{1,5}\b", " "),
    (r"\b(?:line|column|col|char|position|offset|pid|process)[ =]\d+", ""),
    (r"0x[\da-f]+|\b(?=[a-f]*\d)[\da-f]{7,}\b|\d{4}-\d\d-\d\d\S*|\b\d\d?:\d\d:\d\d\S*", ""),
    (r"\b\d+(?:\.\d+)? ?m?s\b", ""),
    (r",? (?:needed by|(?:while parsing )?near [\"']|(?:imported|required|referenced) from).*", ""),
    (r"[‘’`\"\\]", "'"),
)
_SAYS_NOTHING = r"(?i)\b(?:assert\w*|error|failed|fatal|panicked at|false|true|none)\b"
_NAME = re.compile(r"'[^' ]*[A-Za-z][^']*'|[a-z]_[a-z]|[a-z]{2}\.[a-z]")
_TYPE = re.compile(
    r"'(?:&?str|int|float|bool|char|list|dict|tuple|None(?:Type)?|String|[iuf]\d\d?|usize)[ *]*'"
    r"|'left [=!]= right'"
)


def telling_lines(output: str, *, has_failed: bool = False) -> list[str]:
    """Return the first lines of a command's output that say what went wrong.

    A short message of a command that `has_failed` is one, whatever its words.
    """
    text = _FRAME.sub("", _COLOUR.sub("", output[-SCANNED_CHARACTERS:]))
    found = _distinct(_error_lines(text))
    if found or not has_failed or text.count("\n") > SHORT_MESSAGE_LINES:
        return found
    lines = (" ".join(line.split())[:LONGEST_LINE] for line in text.splitlines())
    return _distinct(line for line in lines if not _BOILERPLATE.search(line))[:2]


def _distinct(lines: Iterable[str]) -> list[str]:
    found: dict[str, str] = {}
    for line in lines:
        if form := plain_form(line):
            found.setdefault(form, line)
        if len(found) == MOST_LINES:
            break
    return list(found.values())


def _error_lines(output: str) -> Iterator[str]:
    """Yield each error's line, and after it the lines that complete it."""
    after_error = 0
    leads_on = False
    for whole in output.splitlines():
        line = " ".join(whole[: 4 * LONGEST_LINE].split())[:LONGEST_LINE]
        if whole.startswith("E  "):
            line = f"E  {line[2:]}"
        part = after_error and (_DETAIL.search(line) or _SOURCE.match(line))
        after_error = max(after_error - 1, 0)
        if part:
            yield part[part.lastindex or 0]
        elif line and not _BOILERPLATE.search(line) and (leads_on or _ERROR.search(line)):
            yield line
            after_error = 5
            leads_on = line.endswith(":")
            continue
        leads_on = leads_on and not line


def plain_form(text: str) -> str:
    """Return `text` without what differs from run to run: places, addresses and times."""
    text = " ".join(text.split())
    for pattern, replacement in _VARYING:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split()).strip(" :")


def signature(lines: Iterable[str]) -> list[str]:
    """Return the plain forms of as many lines as it takes to tell this failure from others."""
    forms: list[str] = []
    for line in lines:
        forms.append(plain_form(line))
        names_something = _NAME.search(_TYPE.sub("", forms[-1]))
        if names_something or len(re.findall(r"[A-Za-z]{2,}", forms[-1])) >= ENOUGH_WORDS:
            break
    # A bare `assert 1 == 2` could be anything.
    words = re.findall(r"[A-Za-z]{2,}", re.sub(_SAYS_NOTHING, "", " ".join(forms)))
    return forms if len(words) >= 2 else []


def is_in(forms: list[str], lines: Iterable[str]) -> bool:
    """Say whether the lines, such as those of a note, have all of a signature."""
    text = "\n".join(plain_form(line[: 4 * LONGEST_LINE]) for line in lines)
    return bool(forms) and all(re.search(rf"{re.escape(form)}(?!\w)", text) for form in forms)
