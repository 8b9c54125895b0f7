"""Everyday jobs in a real browser, and the accidents that they invite."""

import base64
import os
import random
import re
import signal
import sys
from itertools import product

from machines import sync_all
from playwright.sync_api import expect
from served import NOTE, click

PIXELS = [
    base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"),
    base64.b64decode("R0lGODlhAQABAIAAAP8AAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"),
]


def type_at_end(page, text):
    box = page.get_by_label("The note's text")
    box.press("Meta+ArrowDown" if sys.platform == "darwin" else "Control+End")
    box.press_sequentially(text)
    return box


def status(page):
    return expect(page.locator("#said [role=status]"))


def test_the_trash_restores_that_note_and_no_other(laptop, page):
    laptop.write("Ideas.md", "Mine")
    laptop.write("Work/Ideas.md", "Work's")
    laptop.sync()
    laptop.vault.remove("Ideas.md")
    laptop.vault.remove(laptop.vault.add("Shopping", "Milk").path)
    laptop.vault.add("Shopping", "Nails")
    page.goto("/trash")
    click(page, "Restore")
    status(page).to_contain_text("global/shopping-2.md")
    page.get_by_role("link", name="Ideas").click()
    page.locator(".list a.title").last.click()
    click(page, "Restore this version")
    expect(page.locator("article")).to_have_text("Mine")
    assert laptop.read("Work/Ideas.md") == "Work's" and "Nails" in laptop.read("global/shopping.md")


def test_going_back_to_the_editor_reverts_nothing(laptop, page):
    laptop.write("n.md", "One\nTwo\r\nThree\nFour\nFive\n")
    page.goto("/edit/n.md")
    box = page.get_by_label("The note's text")
    box.fill(box.input_value().replace("Two", "2"))
    click(page, "Save")
    status(page).to_have_text("Saved.")
    laptop.write("n.md", laptop.read("n.md").replace("One", "1"))
    page.go_back()
    type_at_end(page, "Six").press("Control+Enter")
    status(page).to_contain_text("Saved.")
    assert laptop.read("n.md") == "1\n2\r\nThree\nFour\nFive\nSix"


def test_a_draft_outlasts_its_page_and_its_note(laptop, page):
    page.goto(f"/edit/{NOTE}")
    type_at_end(page, "Typed.")
    laptop.vault.move(NOTE, "infra/")
    page.goto("/")
    page.locator("#drafts a").click()
    click(page, "Save")
    status(page).to_contain_text("Saved as infra/staging-port.md")
    page.keyboard.press("e")
    type_at_end(page, " More.")
    laptop.vault.remove("infra/staging-port.md")
    click(page, "Save")
    click(page, "Save it as a new note")
    expect(page.locator("article")).to_contain_text("Typed. More.")


def test_a_page_says_that_the_server_has_gone_and_keeps_the_text(site, page):
    page.goto(f"/edit/{NOTE}")
    box = type_at_end(page, "Typed.")
    os.kill(site.pid, signal.SIGTERM)
    expect(page.get_by_text("Disconnected.")).to_be_visible()
    click(page, "Save")
    expect(page.locator("#problem")).to_contain_text("draft is kept")
    assert box.input_value().endswith("Typed.") and "Typed." in page.evaluate(
        "JSON.stringify(localStorage)"
    )


def test_the_editor_completes_and_previews(laptop, page):
    laptop.write("other.md", "Text #infrastructure")
    page.goto("/edit/other.md")
    box = type_at_end(page, " [[stag")
    expect(page.get_by_role("option")).to_have_text("staging-port")
    box.press("Enter")
    box.press_sequentially(" #infra")
    page.get_by_role("option", name="infrastructure").click()
    assert box.input_value() == "Text #infrastructure [[staging-port]] #infrastructure "
    click(page, "Preview")
    expect(page.locator(f"#preview a[href='/note/{NOTE}']")).to_be_visible()


def test_a_sweep_removes_what_it_showed(laptop, page):
    expired = "---\nforget_after: 2020-01-01\n---\nNumber {}"
    for number in range(25):
        laptop.write(f"old/{number}.md", expired.format(number))
    page.goto("/upkeep")
    expect(page.locator(".long li")).to_have_count(25)
    laptop.write("unseen.md", expired.format("more"))
    click(page, "Remove them")
    status(page).to_contain_text("25 notes")
    assert [note.path for note in laptop.vault.notes(inactive=True)] == [NOTE, "unseen.md"]


def test_a_double_click_acts_once_on_what_was_shown(laptop, site, page):
    for key, value in (("recall.hits", 1), ("search.limit", 3), ("context.budget", 900)):
        laptop.vault.retune({key: value})
    laptop.vault.configure("context.budget", 700)
    page.goto("/settings")
    page.get_by_role("button", name="Roll back search.limit").dblclick()
    status(page).to_have_text("Rolled back: search.limit.")
    values = {each.key: each.value for each in laptop.vault.settings()}
    assert [values[key] for key in ("recall.hits", "search.limit", "context.budget")] == [
        1,
        10,
        700,
    ]
    # A browser with no script sends the form twice.
    form = {"rev": laptop.vault.history()[0].rev}
    assert site.ask("/undo", form)[2]["Location"] == site.ask("/undo", form)[2]["Location"]


def test_the_audit_log_holds_still(laptop, page):
    page.goto("/audit")
    first = page.locator(".list .title").first
    laptop.vault.add("Later", "Text")
    expect(page.get_by_role("button", name="Show what has changed")).to_be_visible()
    expect(first).to_contain_text(NOTE)
    click(page, "Show what has changed")
    expect(first).to_contain_text("later.md")


def test_a_list_setting_has_a_pattern_on_each_line(laptop, page):
    laptop.vault.configure("capture.skip_tools", ["Shared"], shared=True)
    page.goto("/settings")
    page.get_by_label("agents.hide").fill("Smith, John/")
    page.get_by_label("capture.skip_tools").fill("Shared\nMine")
    click(page, "Preview the changes")
    click(page, "Apply")
    expect(page.get_by_label("agents.hide")).to_have_value("Smith, John/")
    expect(page.get_by_label("capture.skip_tools")).to_have_value("Shared\nMine")


def test_errors_look_like_errors_and_lie_beside_their_forms(laptop, remote, page):
    page.goto("/settings")
    page.get_by_label("search.limit").fill("many")
    click(page, "Preview the changes")
    expect(page.locator("li:has([name='search.limit']) .bad")).to_contain_text("whole number")
    expect(page.get_by_label("search.limit")).to_have_value("many")
    page.goto("/operations")
    large = {"name": "a.zip", "mimeType": "application/zip", "buffer": bytes(300_000)}
    page.get_by_label("File to import").set_input_files(large)
    expect(page.locator("[data-where=import] .bad")).to_contain_text("limits.request")
    remote.rename(remote.with_name("gone"))
    click(page, "Sync now")
    expect(page.locator("[data-where=sync] + #said .bad")).to_be_visible()
    laptop.write("broken.md", "---\ntags: [\n---\nText")
    page.goto("/note/broken.md")
    page.get_by_label("Tag to add").fill("x")
    click(page, "Tag")
    expect(page.locator("#said .bad")).to_contain_text("Not done for broken.md")
    expect(page.locator("#said [role=status]")).to_have_count(0)


def test_every_conflict_is_counted_and_can_be_seen(laptop, desktop, page):
    long = "".join(f"Line {number}\n" for number in range(6000))
    for number in range(25):
        laptop.write(f"n{number}.md", f"{number or long}\nPort 80")
    laptop.write("p.gif", b"GIF89a\0")
    sync_all(laptop, desktop)
    desktop.as_agent().edit("n0.md", replace=("Port 80", "Port 1"))
    for side, machine in enumerate((desktop, laptop)):
        machine.write("p.gif", PIXELS[side])
        for number in range(1 - side, 25):
            machine.write(
                f"n{number}.md", machine.read(f"n{number}.md").replace("t 80", f"t {side + 1}")
            )
    desktop.sync()
    page.goto("/operations")
    click(page, "Sync now")
    status(page).to_contain_text("26 conflicts")
    page.goto("/conflicts?path=n0.md")
    expect(page.locator(".list a.title")).to_have_count(26)
    expect(page.locator(".diff")).to_contain_text("Port 2")
    expect(page.locator(".sides").first).to_contain_text("by test-agent")
    page.get_by_role("button", name="Take the left").dblclick()
    expect(page.locator("h1")).to_have_text("Conflicts: 25")
    page.get_by_role("link", name="p.gif", exact=True).last.click()
    images = [
        page.request.get(each.get_attribute("src")).body()
        for each in page.locator(".sides img").all()
    ]
    assert sorted(images) == sorted(PIXELS)


def test_a_result_opens_at_its_passage_and_back_returns_to_it(laptop, page):
    for number in range(28):
        laptop.write(f"n{number}.md", "Filler text.\n\n" * 150 + f"The walrus number {number}.")
    page.goto("/search?q=walrus")
    result = page.locator(".list a.title").nth(22)
    result.click()
    expect(page.locator(".hit")).to_contain_text("The walrus")
    expect(page.locator(".hit")).to_be_in_viewport()
    page.go_back()
    expect(result).to_be_in_viewport()
    expect(result).to_be_focused()


def test_a_phone_browses_to_a_note_and_renames_it(laptop, page):
    laptop.write("index.md", "[[staging-port]] $x^2$ List<String>")
    page.set_viewport_size({"width": 390, "height": 800})
    click(page, "Menu")
    for name in ("Browse", "global/", "Staging port"):
        page.get_by_role("link", name=name, exact=True).click()
    page.get_by_text("Rename or move").click()
    page.get_by_label("New path").fill("infra/port")
    click(page, "Move")
    status(page).to_contain_text("Repaired links in index.md")
    page.get_by_role("link", name="index", exact=True).first.click()
    expect(page.locator("article msup")).to_be_visible()
    expect(page.locator("article")).to_contain_text("List<String>")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_backup_is_downloaded(machine, page, tmp_path):
    page.goto("/upkeep")
    with page.expect_download() as download:
        click(page, "Download")
    download.value.save_as(tmp_path / "backup.zip")
    assert "8443" in machine("new").init(backup=tmp_path / "backup.zip").read(NOTE)


def test_each_tab_and_each_new_note_has_its_own_draft(page):
    page.goto("/new")
    page.get_by_label("Title").fill("First")
    page.goto("/new?title=Second")
    expect(page.get_by_label("Title")).to_have_value("Second")
    page.goto(f"/edit/{NOTE}")
    type_at_end(page, "Typed.")
    with page.expect_popup() as opened:
        page.evaluate("open(location.href)")
    opened.value.get_by_role("button", name="Discard it").wait_for()
    opened.value.get_by_label("The note's text").fill("Other")
    click(opened.value, "Save")
    status(opened.value).to_contain_text("Saved")
    page.reload()
    expect(page.get_by_label("The note's text")).to_have_value(re.compile("Typed.$"))
    page.goto("/")
    expect(page.locator("#drafts a")).to_have_text([NOTE, "A new note: First"])


def test_a_secret_that_the_page_did_not_show_is_not_allowed(laptop, page):
    first, second = (f"ghp_{random.Random(seed).randbytes(18).hex()}" for seed in (1, 2))
    laptop.write("k.md", first)
    page.goto("/upkeep")
    laptop.write("k.md", f"{first}\n{second}")
    click(page, "Sync it as it is")
    expect(page.locator("#said")).to_contain_text("has changed")
    assert "k.md" in laptop.held()
    page.goto("/upkeep")
    click(page, "Sync it as it is")
    status(page).to_contain_text("Allowed 1 file")


def test_two_decisions_are_settled_either_way(laptop, page):
    for subject, day in product(("Session storage backend", "Invoice rounding rule"), (1, 2)):
        header = f"title: {subject} {day}\ntype: decision\ncreated: 2026-01-0{day}"
        laptop.write(f"{subject} {day}.md", f"---\n{header}\n---\nWe chose {subject} {day}.")
    page.goto("/upkeep")
    expect(page.get_by_role("button", name="Both hold")).to_have_count(2)
    click(page, "Both hold")
    status(page).to_contain_text("Still true")
    click(page, "It replaces the older")
    status(page).to_contain_text("now supersedes")
    assert len(laptop.vault.notes(type="decision")) == 3
    assert not laptop.vault.review().contradictions
