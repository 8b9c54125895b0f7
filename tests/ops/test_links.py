"""The link graph, and repairing it when a note moves."""

import pytest

from mdmem import MdmemError


def ends(found):
    return [(end.path, end.kind) for end in found]


@pytest.fixture
def every_kind_of_link(solo):
    header = '---\nparent: "[[B]]"\nsee: [dir/c.md]\nfiles: [README.md]\n---\n'
    body = (
        "[[b#Part|label]] ![[c]] [x](dir/my%20note.md#part) [y][r] [[Other name]] [[label|dir.d]]\n"
    )
    body += (
        "![](img/p.png) ![[p.png]] [[nowhere]] [w](https://example.com/b.md) `[[b]]`\n\n[r]: b.md\n"
    )
    solo.write("a.md", header + body)
    for name in ("b.md", "dir/c.md", "dir/my note.md", "dir.d.md", "img/p.png"):
        solo.write(name, "Text")
    solo.write("e.md", "---\naliases: [Other name]\n---\n")


def test_every_kind_of_link_is_resolved(solo, every_kind_of_link):
    assert sorted(ends(solo.vault.links("a").links), key=str) == sorted(
        [
            *[("b.md", kind) for kind in ("parent", "wikilink", "markdown")],
            *[("dir/c.md", kind) for kind in ("see", "embed")],
            *[(path, "wikilink") for path in ("e.md", "dir.d.md", None)],
            *[("img/p.png", "embed")] * 2,
            ("dir/my note.md", "markdown"),
        ],
        key=str,
    )


def test_every_kind_of_link_is_a_backlink(solo, every_kind_of_link):
    for name in ("b", "c", "my note", "dir.d", "e"):
        assert {end.path for end in solo.vault.links(name).backlinks} == {"a.md"}


def test_only_a_link_to_nothing_is_broken(solo, every_kind_of_link):
    assert [(e.target, e.line) for e in solo.vault.loose_ends().broken if not e.lacks_anchor] == [
        ("nowhere", 7)
    ]


def test_a_name_that_two_notes_have_means_the_nearer(solo):
    for path in ("x/index.md", "y/index.md"):
        solo.write(path, "Text")
    solo.write("y/a.md", "[[index]]")
    assert ends(solo.vault.links("a").links) == [("y/index.md", "wikilink")]
    assert solo.vault.links("x/index").backlinks == []


def test_neighbours_orphans_and_the_command(solo):
    for name, text in {
        "a": "[[b]]",
        "b": "[[c]]",
        "c": "",
        "d": "[[c]] [[gone]]",
        "e": "[[e]]",
    }.items():
        solo.write(f"{name}.md", text)
    around = solo.vault.links("a", depth=3).neighbours
    assert [(each.path, each.depth) for each in around] == [("b.md", 1), ("c.md", 2), ("d.md", 3)]
    assert solo.json("links", "--orphans") == {"orphans": ["e.md"]}
    assert "d.md:1  gone" in solo.run("links").stdout
    assert "2 links away" in solo.run("links", "a", "--depth", "2").stdout


def test_related_notes_share_a_tag_a_file_a_symbol_or_a_subject(model, solo):
    code = "```python\ndef load_user(key): ...\n```\n"
    solo.write("a.md", f"---\nfiles: [src/a.py]\n---\n#rare\n{code}")
    solo.write("tag.md", "Taxes. #rare")
    solo.write("file.md", "---\nfiles: src/a.py\n---\nBrakes.")
    solo.write("symbol.md", "Brakes need `load_user()`.")
    solo.write("subject.md", "My cat scratches the sofa, and the curtains.")
    solo.write("kitten.md", "The kitten claws at our couch.")
    solo.write("other.md", "Mortgage rates.")
    solo.vault.index()
    found = solo.vault.links("a")
    assert (found.symbols, found.files) == (("load_user",), ("src/a.py",))
    assert {each.path: each.shares[0] for each in found.related} == {
        "tag.md": "tag rare",
        "file.md": "file src/a.py",
        "symbol.md": "symbol load_user",
    }
    (alike,) = solo.vault.links("subject").related
    assert (alike.path, alike.shares) == ("kitten.md", ("similar text",))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[[old]] ![[Old#Part|label]]", "[[new name]] ![[new name#Part|label]]"),
        (
            "[[a/old.md]] | [[old\\|in a table]] |",
            "[[b/new name.md]] | [[new name\\|in a table]] |",
        ),
        (
            "## H\n\t- [[old]] [[Plan|old]] \\[[old]]",
            "## H\n\t- [[new name]] [[Plan|old]] \\[[old]]",
        ),
        ('---\nsource: "[x](../a/old.md)"\n---\n', '---\nsource: "[x](../b/new%20name.md)"\n---\n'),
        ('[x](../a/old.md#part "title")', '[x](../b/new%20name.md#part "title")'),
        ("[x](<../a/old.md>) [y](/a/old)", "[x](<../b/new name.md>) [y](/b/new%20name)"),
        ("é\r\n\r\n[r]: ../a/old.md\r\n", "é\r\n\r\n[r]: ../b/new%20name.md\r\n"),
        (
            '---\nup: "[[old]]" # c\nsee: a/old.md\n---\n',
            '---\nup: "[[new name]]" # c\nsee: b/new name.md\n---\n',
        ),
        ("[[The title]] `[[old]]` [[older]]", "[[The title]] `[[old]]` [[older]]"),
    ],
)
def test_a_move_repairs_inbound_links(solo, before, after):
    solo.write("a/old.md", "# The title\n")
    solo.write("c/source.md", before)
    count = len(solo.vault.links("old").backlinks)
    moved = solo.vault.move("old", "b/new name")
    assert solo.read("c/source.md") == after
    assert moved.repaired == (("c/source.md",) if before != after else ())
    assert len(solo.vault.links("new name").backlinks) == count > 0
    solo.vault.undo()
    assert solo.read("c/source.md") == before


def test_a_move_repairs_the_notes_own_links(solo):
    for path in ("a/p.png", "a/near.md", "a/twin.md", "b/twin.md"):
        solo.write(path, "x")
    solo.write(
        "a/old.md", "![](p.png) [n](./near.md) [[near]] [[twin]] [[old#Part]] [m](missing.md)"
    )
    solo.vault.move("a/old", "b/new")
    wanted = "![](../a/p.png) [n](../a/near.md) [[near]] [[a/twin]] [[new#Part]] [m](missing.md)"
    assert solo.read("b/new.md") == wanted


def test_a_new_name_that_another_note_has_is_linked_by_path(solo):
    for path, text in {"x/taken.md": "", "old.md": "", "x/source.md": "[[old]]"}.items():
        solo.write(path, text)
    solo.vault.move("old", "y/taken")
    assert solo.read("x/source.md") == "[[y/taken]]"


def test_a_new_name_captures_no_link_to_another_note(solo):
    for path, text in {"far/t.md": "", "q.md": "", "p/s.md": "[[t]] [[q]]"}.items():
        solo.write(path, text)
    solo.vault.move("q", "p/t")
    assert solo.read("p/s.md") == "[[far/t]] [[p/t]]"


def test_dendrons_and_logseqs_names(solo):
    for path in ("a.lookup.md", "pages/Board___Tool.md"):
        solo.write(path, "# Lookup\n")
    solo.write("s.md", "[[lookup|a.lookup]] [[Board/Tool]]")
    solo.vault.move("a.lookup", "a.finder.md")
    solo.vault.move("Board/Tool", "pages/Board___Pen.md")
    assert solo.read("s.md") == "[[lookup|a.finder]] [[Board/Pen]]"


@pytest.mark.parametrize(
    ("text", "name"), [("[[old]]", "C# tips"), ("---\nsee: [old.md]\n---\n", "a, b")]
)
def test_a_name_that_a_link_cannot_hold_is_refused(solo, text, name):
    solo.write("old.md", "")
    solo.write("source.md", text)
    before = solo.files()
    with pytest.raises(MdmemError, match="cannot hold the name"):
        solo.vault.move("old", name)
    assert solo.files() == before


def test_an_agent_learns_of_no_hidden_note_through_links(solo):
    solo.write("d/results.md", "---\nprivate: true\naliases: [Ten]\n---\n[[o]] #rare")
    solo.write("w/open.md", "---\naliases: [Ten]\n---\n")
    solo.write("d/o.md", "[[Ten]] #rare heron")
    agent = solo.as_agent()
    said = [
        agent.links("o", depth=3),
        agent.loose_ends(),
        vars(agent.search("heron")),
        agent.move("o", "w/p"),
    ]
    assert "results" not in str(said) + solo.read("w/p.md")
    assert "[[p]]" in solo.read("d/results.md")


def test_no_change_leaves_a_private_notes_text_in_the_open(solo):
    solo.write("k.md", "---\nprivate: true\nunclosed")
    solo.write("k.conflict-1a2b3c4d.md", "The other version")
    vault = solo.vault
    for attempt in (
        lambda: vault.move("k", "z"),
        lambda: vault.remove("k"),
        lambda: vault.edit("k", body="No mark"),
    ):
        with pytest.raises(MdmemError):
            attempt()
    vault.edit("k", tags="x")
    assert solo.as_agent().notes() == []


def test_what_the_best_hit_links_to_is_offered_beside_it(solo):
    solo.write("a.md", "The heron. See [[b]].")
    solo.write("b.md", "Unrelated words.")
    hits = solo.vault.search("heron")
    assert [hit.path for hit in hits] == ["a.md"]
    assert [(each.path, each.source) for each in hits.linked] == [("b.md", "a.md")]
