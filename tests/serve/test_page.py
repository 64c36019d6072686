"""The page at /, in Chromium. The tiny model writes nonsense, so most tests edit the draft."""

import pytest
from browser import PHONE, chromium, tab  # noqa: F401
from playwright.sync_api import expect
from served import http, offline

SCRIPT = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"
SOURCE = f"Results\n😀 We included 12 trials. Walking gave some people blisters.\n{SCRIPT}"
DRAFT = f"😀 We included 13 trials. Some people had blisters from walking.\n{SCRIPT}"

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
    left_out = page.locator("#flags button:has(.omission)").first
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
    written(page)
    expect(page.locator("#count")).to_contain_text("not finished")
    page.get_by_role("button", name="Check again").click()
    expect(page.locator("#count")).to_contain_text("to look at")
    expect(page.locator("#not-checked")).to_be_hidden()


def test_markup_stays_text(page):
    edited(page)
    for pane in ("#source", "#draft"):
        expect(page.locator(pane)).to_contain_text(SCRIPT)
    expect(page.locator("#flags")).to_contain_text("<b>sore</b>")
    assert page.locator("main script, main img").count() == 0
    assert page.evaluate("window.hacked") is None


def test_the_keyboard_lights_evidence_and_shows_reasons(page):
    edited(page)
    for _ in range(3):  # from Edit, past Copy and Download
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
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
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_text() == DRAFT


def test_a_dropped_file_is_read_and_what_the_model_missed_is_grey(page):
    files = page.evaluate_handle("""() => {
        const files = new DataTransfer();
        const abstract = "A " + "long ".repeat(600) + "one. Then more.";
        files.items.add(new File([`Abstract\\n${abstract}\\nIntroduction\\nThe rest.`], "a.txt"));
        return files;
    }""")
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    expect(page.locator("#source .unseen")).to_contain_text(["Then more.", "The rest."])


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
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
