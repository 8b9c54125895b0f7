"""Text that repeats what a rule looks for takes time in proportion to its length."""

import time

import pytest

from mdmem.privacy import names, secrets, tokens
from mdmem.privacy.redaction import Redactor

# Several times what the slowest of these takes, to allow for a busy machine.
MOST_SECONDS = 2
SIZE = 40_000


def seconds_for(text):
    start = time.process_time()
    Redactor(())(text, is_prompt=True)
    return time.process_time() - start


@pytest.mark.parametrize(
    "piece",
    [
        *("key=", "pwd={", "password:\n ", 'token=\\"', "pwd=a,", "login Chrome120 "),
        *("<private>", "<private>`", "```\n<private>", "a<Private>"),
    ],
)
def test_a_repeated_piece_is_quick(piece):
    assert seconds_for(piece * (SIZE // len(piece)) + " end") < MOST_SECONDS


@pytest.mark.parametrize("piece", ["createHmac(", "Authentication", ":5432:a:a:", "://a:b@/"])
def test_a_rule_does_not_read_to_the_end_from_each_hint(piece):
    assert seconds_for(piece * (6 * SIZE // len(piece)) + " end") < MOST_SECONDS


def test_every_rules_hint_is_quick_when_repeated():
    rules = (*secrets._IN_PLACE, *tokens._FORMATS)
    for hint in {*names.HINTS, *(hint for rule in rules for hint in rule.hints)}:
        assert seconds_for(hint * (SIZE // len(hint)) + " end") < MOST_SECONDS, hint


def test_a_value_in_capitals_is_not_tried_as_every_row_of_acronyms():
    assert seconds_for(f"password={'A' * 48}b1!") < MOST_SECONDS
