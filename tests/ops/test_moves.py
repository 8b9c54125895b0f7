"""Moves and new titles that break no link."""

import json

import pytest
from machines import on_remote

PICTURE = b"\x89PNG\0picture"


def canvas(file, text):
    nodes = [{"id": "1", "type": "file", "file": file}, {"id": "2", "type": "text", "text": text}]
    return json.dumps({"nodes": nodes}, indent="\t", ensure_ascii=False)


def test_a_note_that_html_and_a_canvas_name(solo):
    solo.write("img/a b.png", PICTURE)
    solo.write("Tea.md", '<p><img alt="x" src="img/a%20b.png"></p>\n\n`<img src="img/a%20b.png">`')
    solo.write("index.md", "See <a class='x' href='Tea.md#brew'>tea</a>.")
    solo.write("map.canvas", canvas("Tea.md", "On [[Tea|it]]"))
    moved = solo.vault.move("Tea", "drinks/Thé & co.md")
    assert moved.repaired == ("index.md", "map.canvas")
    assert solo.read(moved.path) == (
        '<p><img alt="x" src="../img/a%20b.png"></p>\n\n`<img src="img/a%20b.png">`'
    )
    assert "href='drinks/Thé%20%26%20co.md#brew'" in solo.read("index.md")
    assert solo.read("map.canvas") == canvas("drinks/Thé & co.md", "On [[Thé & co|it]]")


def test_an_attachment(solo):
    solo.write("img/cat.png", PICTURE)
    solo.write("other/dog.png", PICTURE + b"2")
    solo.write("a/n.md", "![[cat.png|300]] ![](../img/cat.png) ![[img/cat.png]] ![[dog.png]]")
    solo.write("map.canvas", canvas("img/cat.png", ""))
    solo.run("mv", "img/cat.png", "pets/kitten")
    assert solo.read("a/n.md") == (
        "![[kitten.png|300]] ![](../pets/kitten.png) ![[pets/kitten.png]] ![[dog.png]]"
    )
    assert solo.read("map.canvas") == canvas("pets/kitten.png", "")
    solo.run("mv", "pets/kitten.png", "dog.png")
    assert solo.read("a/n.md").endswith("![[dog.png]] ![[other/dog.png]]")
    assert solo.files()["dog.png"] == PICTURE


def test_a_folder_moves_in_one_step_that_can_be_undone(laptop, remote):
    laptop.write("trip/day.md", "[[plan]] [p](plan.md) ![](pics/a.png) [up](../home.md)")
    laptop.write("trip/plan.md", "Plan")
    laptop.write("trip/pics/a.png", PICTURE)
    laptop.write("home.md", "[[trip/day]] [d](trip/day.md) [[plan]] ![[a.png]]")
    before = laptop.files()
    laptop.write("trip/.DS_Store", b"\0")
    result = laptop.json("mv", "trip", "2024/japan")
    assert len(result["paths"]) == 3 and not (laptop.root / "trip").exists()
    assert laptop.read("home.md") == "[[2024/japan/day]] [d](2024/japan/day.md) [[plan]] ![[a.png]]"
    assert laptop.read("2024/japan/day.md").endswith("![](pics/a.png) [up](../../home.md)")
    assert laptop.vault.loose_ends().broken == []
    laptop.sync()
    assert on_remote(remote) == {"home.md", *result["paths"]}
    laptop.vault.undo()
    assert laptop.files() == before


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("diary", "journal", "agents.hide"),
        ("here", "there", "sync.local"),
        ("code", "src", ".gitignore"),
        ("a", "a/b/c", "itself"),
        ("a/x.png", "diary/y.png", "exists"),
        ("a", "../out", "outside"),
    ],
)
def test_a_move_that_would_do_harm_changes_nothing(solo, source, target, reason):
    for path in ("diary/y.png", "here/n.md", "code/secret.env", "a/x.png"):
        solo.write(path, "text")
    solo.write(".gitignore", "/code/*.env\n")
    solo.vault.configure("agents.hide", ["diary/"])
    solo.vault.configure("sync.local", ["here/"])
    before = solo.files()
    assert reason in solo.run("mv", source, target, status=1).stderr
    assert solo.files() == before


def test_a_link_by_title_outlasts_a_new_title(solo):
    solo.write("202401.md", "---\ntitle: Tea ceremony\n---\nText")
    named = solo.vault.add("Green tea", "Text").path
    solo.write("index.md", "[[Tea ceremony]] [[Green tea]]")
    assert "aliases" in solo.vault.edit("202401", set={"title": "Chanoyu"}).warnings[0]
    solo.write(named, solo.read(named).replace("Green tea", "Sencha"))
    assert [end.path for end in solo.vault.links("index").links] == ["202401.md", named]
    assert [end.path for end in solo.vault.links(named).backlinks] == ["index.md"]


def test_a_link_to_a_heading_or_block_that_is_gone_is_broken(solo):
    solo.write("n.md", "# Top\n\n## What's new? (2024)\n\nA block. ^here\n")
    fine = (
        "[[n#What's new? (2024)]] [[n#Top#Whats new 2024|x]] [[n#^here]] [a](n.md#whats-new-2024)"
    )
    solo.write("index.md", f"{fine}\n[[n#No such heading]] ![[n#^gone]] [b](n.md#old)")
    broken = solo.vault.loose_ends().broken
    assert [(end.target, end.line) for end in broken] == [
        ("n#No such heading", 2),
        ("n#^gone", 2),
        ("n.md#old", 2),
    ]


def test_a_superseded_note_that_an_editor_renames_stays_so(solo):
    old = solo.vault.add("Old port", "Staging listens on 80, as it has for years.").path
    solo.vault.add("New port", "Staging listens on 8443.", supersedes=old)
    (solo.root / old).rename(solo.root / "renamed.md")
    solo.sync()
    assert solo.found("staging") == ["global/new-port.md"]


def test_a_short_note_keeps_its_history_though_git_sees_no_rename(solo):
    solo.write("top.md", "Top")
    solo.write("one/a.md", "[a](../top.md)")
    solo.write("one/b.md", "[b](../top.md)")
    solo.sync()
    solo.vault.move_files("one", "deep/two")
    solo.vault.move("deep/two/b.md", "b.md")
    assert solo.vault.trash() == []
    steps = solo.vault.history("b.md")
    assert [step.changes[0].path for step in steps] == ["b.md", "deep/two/b.md", "one/b.md"]
    assert solo.vault.history(brief=True) == solo.vault.history()


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("---\ncover: {} # Wide.\nsource: trip/my p.png\n---\n", " "),
        ('---\ncover:\n  alt: A hill\n  image: "{}"\n---\n', " "),
        ("---\nphotos: [https://example.com/my p.png, {0}, {0}]\n---\n", " "),
        ("+++\ncover = '{}'\n+++\n", " "),
        ('<video src="https://example.com/a.mp4" poster="{}" controls></video>', "%20"),
        ('<img alt="a src=b" srcset="{0} 1x,{0}?v=2 2x, {0}, {0}" src="{0}">', "%20"),
        ('<img srcset="https://example.com/w_9,trip/my%20p.png 9w, {} 20w">', "%20"),
    ],
)
def test_a_file_that_a_property_or_a_later_attribute_names(solo, text, separator):
    def naming(path):
        return text.format(path.replace(" ", separator))

    solo.write("trip/my p.png", PICTURE)
    solo.write("day.md", naming("trip/my p.png"))
    assert solo.vault.move_files("trip/my p.png", "img/a hill.png").repaired == ("day.md",)
    assert solo.read("day.md") == naming("img/a hill.png")
    solo.vault.move("day.md", "days/day.md")
    assert solo.read("days/day.md") == naming("../img/a hill.png")
    assert not solo.vault.loose_ends().broken


def test_a_cover_that_moves_with_its_note_or_names_no_file_is_left_alone(solo):
    text = "---\ncover: img/p.png\nimage: /site/p.png\n---\n"
    solo.write("post/img/p.png", PICTURE)
    solo.write("post/index.md", text)
    solo.vault.move_files("post", "blog/post")
    assert solo.read("blog/post/index.md") == text
    assert not solo.vault.loose_ends().broken


def test_a_move_says_what_it_could_not_repair(solo):
    solo.write("trip/my p.png", PICTURE)
    solo.write("trip/day.md", "![](my%20p.png)")
    solo.write("fine.md", "![](trip/my%20p.png) on a trip")
    solo.write("prose.md", "The picture is `trip/my p.png`.")
    solo.write("a/style.md", '<p style="background: url(../trip/my%20p.png)"></p>')
    solo.write(".obsidian/daily-notes.json", '{"folder": "trip"}')
    solo.vault.configure("sync.local", ["old/"])
    local, daily, named = solo.vault.move_files("trip", "old/trip").warnings[:3]
    assert "sync.local" in local and "daily notes in trip" in daily
    assert named.endswith(" in a/style.md, prose.md")


def test_an_agents_move_does_not_show_which_hidden_file_is_there(solo):
    solo.write("Private/scan.png", PICTURE)
    solo.vault.configure("agents.hide", ["Private/"])
    text = "[a](../Private/scan.png) [b](../Private/none.png)"
    path = solo.as_agent().add("Probe", text).path
    assert text in solo.read(solo.as_agent().move(path, "global/deep/").path)


def test_a_name_that_no_link_can_spell_is_completed_by_its_title(solo):
    solo.write("C# 5.md", "# Sharp")
    assert solo.vault.link_names("Shar") == ["Sharp"]
