"""The page at /, in Chromium. The tiny model writes nonsense, so most tests edit the draft."""

import json

import docx
import pytest
from browser import PHONE, chromium, tab  # noqa: F401
from playwright.sync_api import expect
from served import http, offline

from lsum_core import read

SCRIPT = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"
SOURCE = f"Results\n😀 We included 12 trials. Walking gave some people blisters.\n{SCRIPT}"
DRAFT = f"😀 We included 13 trials. Some people had blisters from walking.\n{SCRIPT}"
TRIAL = (
    "Results\nWe included 12 randomised trials. Walking reduced back pain (RR 0.70, 95% CI 0.58 to "
    "0.84). Adverse events were mild.\nConclusions\nWalking probably reduces back pain."
)

expect.set_options(timeout=60_000)


@pytest.fixture
def page(tab, full):  # noqa: F811
    tab.goto(full.url)
    tab.get_by_label("API key").fill(full.key)
    return tab


def written(page, source=SOURCE):
    page.get_by_role("textbox", name="Source").fill(source)
    page.get_by_role("button", name="Write a draft").click()
    expect(page.get_by_role("button", name="Edit")).to_be_visible()
    expect(page.locator("#review")).to_have_attribute("aria-busy", "false")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def checked(page):
    expect(page.locator("#review")).to_have_attribute("aria-busy", "false")


def own(page, summary, source=TRIAL):
    page.get_by_role("textbox", name="Source").fill(source)
    press(page, "Check my own summary")
    page.get_by_label("Your summary").fill(summary)
    press(page, "Check it")
    expect(page.locator("#draft p").first).to_be_visible()
    checked(page)


def shown(page):
    return page.evaluate("document.getElementById('editor').value")


def drop(page, **texts):
    files = page.evaluate_handle(
        """(texts) => {
            const files = new DataTransfer();
            for (const [name, text] of Object.entries(texts))
                files.items.add(new File([text], `${name}.txt`));
            return files;
        }""",
        texts,
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})


def edited(page):
    written(page)
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Edit the draft").fill(DRAFT)
    expect(page.locator("#flags .number")).to_have_count(1)  # while it is still being edited
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#draft mark.number")).to_have_text("13")


def test_a_text_gets_the_endpoints_summary_and_loads_nothing_from_elsewhere(page, full):
    written(page)
    headers = {"Authorization": f"Bearer {full.key}"}
    reply = http().post(f"{full.url}/v1/summarize", json={"text": SOURCE}, headers=headers).json()
    assert page.locator("#draft p").all_text_contents() == reply["summary"].split("\n")
    grade = reply["grades"]["source"]["flesch_kincaid"]
    expect(page.locator("#source-grade")).to_have_text(f"Reading grade {grade:.1f}")
    expect(page.get_by_text("This is a draft to verify")).to_be_visible()
    assert all(address.startswith(full.url) for address in page.asked_for)


def test_a_grade_and_a_length_reach_the_model(page, full):
    page.get_by_label("Reading grade").fill("7")
    page.get_by_label("About").fill("20")
    written(page)
    easy, hard = (
        offline(full.model, [SOURCE], grade=grade, words=20)[SOURCE]["summary"] for grade in (7, 15)
    )
    assert "\n".join(page.locator("#draft p").all_text_contents()) == easy != hard
    expect(page.get_by_text("trained without controls")).to_be_hidden()


def test_a_new_kind_of_flag_is_underlined_and_listed(page):
    def with_new_flags(route):
        reply = route.fetch().json()
        new = {"kind": "over_claim", "reason": "It says too much.", "source": []}
        reply["flags"] += [
            new | {"start": 2, "end": 4, "text": "We"},
            new | {"start": 0, "end": 0, "text": ""},
        ]
        route.fulfill(json=reply)

    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.route("**/v1/check", with_new_flags)
    edited(page)
    expect(page.locator("#draft mark.over_claim")).to_have_css("text-decoration-line", "underline")
    listed = page.locator("#flags .over_claim")
    expect(listed).to_have_text(["over claim"] * 2)
    listed.first.click()  # This flag lies in no sentence.
    listed.last.click()
    expect(page.locator(".card")).to_contain_text("It says too much.")
    assert not errors


def test_a_paper_is_judged_whole_and_no_flagged_sentence_is_called_supported(page):
    ending = "Walking probably reduces back pain in older adults."
    paper = f"A trial\nAbstract\nConclusions: {ending}\nIntroduction\nSome 40 cats are red."
    written(page, paper)
    page.get_by_role("button", name="Edit").click()
    draft = "What was found?\nSome 40 cats are red. Some 41 cats are not so red."
    page.get_by_label("Edit the draft").fill(draft)
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#draft mark.number")).to_have_text("41")
    question, copied, changed = page.locator("#draft .sentence").all()
    question.click()
    expect(page.locator(".card")).to_contain_text("nothing to check")
    copied.click()
    expect(page.locator(".card")).to_contain_text("found no fault")
    expect(page.locator(".lit")).to_have_text("Some 40 cats are red.")
    changed.click()
    expect(page.locator(".card q")).to_have_text("Some 40 cats are red.")
    expect(page.locator(".card")).not_to_contain_text("found no fault")
    left_out = page.locator("#flags .flag:has(.omission)").first
    expect(left_out.locator("q")).to_contain_text(ending)
    left_out.click()
    expect(page.locator(".lit")).to_contain_text(ending)


def test_a_check_that_is_partial_or_has_failed_never_looks_complete(page):
    page.get_by_label("Check each sentence's meaning").uncheck()
    written(page)
    expect(page.locator("#not-checked")).to_contain_text("Not checked: ")
    page.get_by_role("button", name="Change the text").click()
    page.get_by_label("Check each sentence's meaning").check()
    page.route("**/v1/check", lambda route: route.abort(), times=1)
    press(page, "Back to the last draft")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    expect(page.locator("#edit")).to_be_focused()
    expect(page.locator("#count")).to_contain_text("not finished")
    page.get_by_role("button", name="Check again").click()
    expect(page.locator("#count")).to_contain_text("to look at")
    expect(page.locator("#not-checked")).to_be_hidden()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_markup_stays_text(page):
    edited(page)
    for pane in ("#source", "#draft"):
        expect(page.locator(pane)).to_contain_text(SCRIPT)
    expect(page.locator("#flags")).to_contain_text("<b>sore</b>")
    assert page.locator("main script, main img").count() == 0
    assert page.evaluate("window.hacked") is None


def test_the_keyboard_lights_evidence_and_shows_reasons(page):
    edited(page)
    for _ in range(2):  # from Edit, past Copy
        page.keyboard.press("Tab")
    expect(page.locator(".lit")).to_have_text("😀 We included 12 trials.")
    expect(page.locator(".card")).to_contain_text("The source does not have this number.")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".lit")).to_have_text("Walking gave some people blisters.")
    page.keyboard.press("Escape")
    expect(page.locator(".lit, .card")).to_have_count(0)


def test_the_edited_draft_is_copied_and_downloaded(page):
    edited(page)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == DRAFT
    assert downloaded(page, "Download as text").read_text() == DRAFT


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def test_a_summary_of_ones_own_is_finished_in_word_and_as_a_training_pair(page, tmp_path):
    summary = "What did we find?\nWe found 12 trials of:\n- walking\n- rest\nWalking may help."
    own(page, summary)
    assert not any(address.endswith("/v1/summarize") for address in page.asked_for)
    expect(page.locator("#draft .heading")).to_have_text(["What did we find?"])
    found = docx.Document(downloaded(page, "Download as Word").open("rb")).paragraphs
    styles = ["Heading 1", "Normal", "List Bullet", "List Bullet", "Normal"]
    assert [each.style.name for each in found] == styles and found[2].text == "walking"
    (file := tmp_path / "pair.jsonl").write_bytes(
        downloaded(page, "Save as a training pair").read_bytes()
    )
    assert [(each.text, each.summary) for each in read(file)] == [(TRIAL, summary)]


def test_one_click_rewords_a_sentence_explains_a_term_and_adds_a_finding(page):
    own(page, "We included 13 randomised trials. A blister is common.")
    page.locator("#draft mark.number").click()
    press(page, "Other wordings")
    expect(page.locator(".offer").last).to_contain_text("The source's own")
    page.locator(".offer").last.click()
    checked(page)
    assert shown(page) == "We included 12 randomised trials. A blister is common."
    page.locator("#flags li:has(.jargon)", has_text="blister").get_by_text("Explain it").click()
    checked(page)
    harms = page.locator("#flags li:has(.omission)", has_text="harms")
    harms.get_by_text("Add it").click()
    expect(harms).to_have_count(0)
    assert shown(page).endswith("A blister (<b>sore</b>) is common.\nUnwanted effects were mild.")
    press(page, "Undo")
    expect(harms).to_have_count(1)
    checked(page)
    harms.get_by_text("Seen", exact=True).click()
    expect(page.locator("#count")).to_contain_text("and 1 seen")
    expect(harms.get_by_text("Seen", exact=True)).to_be_focused()


def test_marks_and_evidence_stay_while_typing_and_a_flag_is_scrolled_to(page):
    own(page, "What is walking?\n" * 40 + "We included 13 randomised trials.")
    press(page, "Edit")
    mark = page.locator("#backdrop mark.number")
    expect(mark).not_to_be_in_viewport()
    page.locator("#flags .flag:has(.number)").click()
    expect(mark).to_be_in_viewport()
    page.route("**/v1/check", lambda route: None)  # The next check never ends.
    page.keyboard.press("Home")
    page.keyboard.type("In all, ")
    assert mark.text_content() == "13" and shown(page).endswith(
        "In all, We included 13 randomised trials."
    )
    page.keyboard.press("End")
    expect(page.locator(".lit")).to_have_text("We included 12 randomised trials.")


def test_a_reload_keeps_the_edits_and_leaving_asks_first(page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    edited(page)
    page.reload()
    expect(page.locator("#draft mark.number")).to_have_text("13")
    assert asked == ["beforeunload"] and shown(page) == DRAFT
    assert "open sesame" not in page.evaluate("JSON.stringify(sessionStorage)")
    downloaded(page, "Download as text")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#draft mark.number")).to_have_text("13")
    assert asked == ["beforeunload"]


def test_a_broken_connection_keeps_what_was_written(page):
    def cut_before_the_end(route):
        events = route.fetch().text().split("\n\n")
        summary = json.loads(events[-2].partition("data: ")[2])["summary"]
        progress = json.dumps({"tokens": 9, "text": summary[:20]})
        route.fulfill(body=f"{events[0]}\n\nevent: progress\ndata: {progress}\n\n")

    page.route("**/v1/summarize", cut_before_the_end)
    written(page)
    expect(page.get_by_role("alert")).to_have_text("The connection to the server was lost.")
    expect(page.get_by_role("status")).to_have_text("This is only the start of a draft.")
    assert len(shown(page)) == 20


def test_a_dropped_file_stays_the_source_when_the_grade_changes_in_place(page, full):
    page.get_by_role("textbox", name="Source").fill("Something else.")
    drop(page, a="One.", b="Two.")
    expect(page.get_by_role("alert")).to_contain_text("one file at a time")
    paper = f"Naps\nAbstract\nA {'long ' * 600}one. Then more.\nIntroduction\nThe rest."
    drop(page, naps=paper)
    expect(page.locator("#source .unseen")).to_contain_text(["Then more.", "The rest."])
    expect(page.locator("#paper p")).to_have_text("Naps naps.txt")
    checked(page)
    page.get_by_label("Reading grade").fill("40")
    press(page, "Write it again")
    expect(page.get_by_role("alert")).to_contain_text("from 6 to 16")
    page.get_by_label("Reading grade").fill("7")
    page.get_by_label("About").fill("20")
    expect(page.get_by_role("alert")).to_be_hidden()
    press(page, "Write it again")
    expect(page.get_by_role("status")).to_contain_text("Written by")
    assert shown(page) == offline(full.model, [paper], grade=7, words=20)[paper]["summary"]


def test_a_refusal_is_shown_and_loses_nothing(page):
    edited(page)
    page.get_by_role("button", name="Change the text").click()
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Write a draft").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("#file").set_input_files({"name": "a.pdf", "mimeType": "", "buffer": b"no"})
    expect(page.get_by_role("alert")).to_contain_text("a.pdf is not a whole PDF")
    page.get_by_label("API key").fill("wrong")
    page.get_by_role("button", name="Write a draft").click()
    expect(page.get_by_role("alert")).to_contain_text("API key")
    expect(page.get_by_role("textbox", name="Source")).to_have_value(SOURCE)
    page.get_by_role("button", name="Back to the last draft").click()
    expect(page.locator("#draft")).to_contain_text("13 trials")


def test_on_a_phone_the_evidence_comes_to_the_sentence(page):
    page.set_viewport_size(PHONE)
    edited(page)
    page.locator("#draft mark.number").click()
    expect(page.locator(".card q").first).to_be_in_viewport()
    page.context.grant_permissions(["clipboard-write"])
    press(page, "Copy")
    expect(page.get_by_text("Copied.")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
