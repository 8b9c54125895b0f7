"""Inputs that once broke a parser."""

import json
import tomllib

import pytest
from fuzz_targets import TARGETS

from mdmem.clients import jsonc
from mdmem.clients.hook import read_report
from mdmem.config.settings import VAULT_CONFIG
from mdmem.merge.files import merge_file
from mdmem.notes.document import parse_note


def nested(levels, inside="1"):
    return "[1, " * levels + inside + "]" * levels


CHAINED = "".join(f"k{n + 1}: &k{n + 1} {nested(30, f'*k{n}')}\n" for n in range(35))
HEADERS = {
    "deep toml": (f"+++\na = {nested(120)}\n+++\n", "32 levels"),
    "deeper toml": (f"+++\na = {nested(3000)}\n+++\n", "32 levels"),
    "deep aliases": (f"---\nk0: &k0 x\n{CHAINED}tags: *k35\n---\n", "32 levels"),
    "long integer": (f"+++\nid = 0x{'f' * 5000}\n+++\n", "too large"),
}


@pytest.mark.parametrize(("header", "reason"), HEADERS.values(), ids=HEADERS)
def test_a_header_out_of_bounds_is_named_and_its_note_is_found(solo, header, reason):
    solo.write("a.md", f"{header}A walrus.\n")
    assert reason in solo.vault.index().problems[0].reason
    assert solo.found("walrus") == ["a.md"]


@pytest.mark.parametrize("value", [nested(900), '"\\ud800"'], ids=["deep", "half a character"])
def test_an_unreadable_json_header_is_text(solo, value):
    solo.write("a.md", f'{{\n"title": {value}\n}}\nA walrus.\n')
    assert solo.found("walrus") == ["a.md"]


def test_an_unreadable_json_header_still_hides_its_note():
    assert parse_note("a.md", f'{{\n"private": true,\n"a": {nested(40)}\n}}\n'.encode()).private


@pytest.mark.parametrize("levels", [120, 3000])
def test_deep_settings_stay_two_files(levels):
    base, a, b = (f"a = {nested(levels)}\nb = {n}\n".encode() for n in range(3))
    assert merge_file(VAULT_CONFIG, base, a, b) is None


def test_a_broken_toml_header_that_both_sides_mend_is_merged():
    base, a, b = (f"+++\ntags = {tags}\n+++\nText\n".encode() for tags in ("[", '["a"]', '["b"]'))
    assert sorted(parse_note("a.md", merge_file("a.md", base, a, b).data).tags) == ["a", "b"]


@pytest.mark.parametrize(
    "sides",
    [
        ("a.b = 1\n", 'a.b = 1\nc.d = 1\nformat = "x"\n', 'format = "x"\n[a.b]\nformat = "x"\n'),
        ("b = 1\na.c = 2\n", "b = 1\na.b.c = 3\nc.d = 1\n", 'a.c = 2\n[[a.b]]\na = "x"\n'),
    ],
)
def test_settings_with_dotted_keys_and_tables_are_toml_or_stay_two_files(sides):
    merged = merge_file(VAULT_CONFIG, *map(str.encode, sides))
    assert merged is None or tomllib.loads(merged.data.decode())["c"] == {"d": 1}


def test_a_deep_tool_input_is_text():
    payload = {"tool_name": "Bash", "tool_input": '{"a":' + "[" * 5000}
    (event,) = read_report("codex", json.dumps(payload).encode(), "PostToolUse", 10**6).events
    assert event.text == payload["tool_input"]


def test_a_log_step_of_an_odd_type_is_passed_over(tmp_path):
    steps = [{"type": []}, {"type": "PLANNER_RESPONSE", "content": "Done."}]
    (log := tmp_path / "log").write_text("\n".join(map(json.dumps, steps)))
    payload = json.dumps({"transcriptPath": str(log)}).encode()
    assert read_report("antigravity", payload, "Stop", 10**6).events[0].text == "Done."


def test_a_member_is_not_inserted_into_a_comment():
    text = "[1// c \r]"
    assert jsonc.parse(jsonc.insert(text, jsonc.parse(text), None, 2)).value == [1, 2]


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_holds_for_its_seeds_whole_and_cut(name):
    target, seeds = TARGETS[name]
    assert seeds
    for seed in map(str.encode, seeds):
        for end in range(len(seed), 0, -7):
            target(seed[:end])
