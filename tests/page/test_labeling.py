"""A labeler's page, in Chromium."""

import re

from playwright.sync_api import expect
from support import eventually, groups_of

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def shown(page):
    """Waits for a question, and returns its id."""
    stage = page.locator(".question")
    expect(stage).to_have_attribute("data-question", re.compile("."))
    return stage.get_attribute("data-question")


def answer_pair(page):
    question = shown(page)
    agrees = page.locator("tr.agrees th", has_text="kind").count()
    page.keyboard.press("y" if agrees else "n")
    return question


def answers_reach(project, count):
    eventually(lambda: project.status()["answers"] == count)


def assert_every_verdict_is_true(project):
    rows, truth = project.answers().to_pylist(), project.truth
    assert {row["answer"] for row in rows} == {"same", "different"}
    for row in rows:
        assert (row["answer"] == "same") == (truth[row["id"]] == truth[row["other_id"]])


def test_pairs_by_keyboard_from_an_invite_link(visit, fruit):
    project = fruit(instructions="Compare the kinds.")
    page = visit(project.invite(), "Labeler one")
    expect(page.get_by_text("Compare the kinds.")).to_be_visible()
    for _ in range(20):
        answer_pair(page)
    answers_reach(project, 20)
    assert_every_verdict_is_true(project)
    assert list(project.status()["labelers"]) == ["Labeler one"]
    assert "invite" not in page.url
    expect(page.get_by_role("link", name="settings")).to_have_count(0)


def test_rules_by_name_by_key_and_by_shares_with_an_explanation(visit, fruit):
    project = fruit(ask="rule", groups=["apple", MARKUP])
    page = visit(project.invite(), "Labeler one")
    shown(page)
    expect(page.locator(".conditions li").first).to_contain_text("size is")
    expect(page.locator("thead th").first).to_contain_text("Item")
    page.keyboard.press("/")
    page.keyboard.type("plum\n")
    shown(page)
    page.keyboard.press("b")
    page.get_by_role("checkbox", name="size").check()
    page.get_by_role("button", name="Mark").click()
    page.get_by_role("button", name="Because of size").wait_for()
    page.get_by_label("Percent in apple").fill("80")
    page.get_by_label(f"Percent in {MARKUP}").fill("30")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("The shares add up to 110%.")
    page.get_by_label(f"Percent in {MARKUP}").fill("20")
    page.keyboard.press("Enter")
    shown(page)
    first = page.locator(".shares button").first.inner_text().removeprefix("All ")[:-1].strip()
    page.keyboard.press("1")
    answers_reach(project, 3)
    given = {(row["answer"], row["because"]) for row in project.answers().to_pylist()}
    shares = {("plum 100%", None), (f"{first} 100%", None)}
    assert {(frozenset(words.split(", ")), why) for words, why in given - shares} == {
        (frozenset({"apple 80%", f"{MARKUP} 20%"}), "size")
    }
    assert shares < given


def test_labels_by_typing_searching_and_number(visit, fruit):
    project = fruit(ask="label")
    page = visit(project.invite(), "Labeler one")
    for turn in range(12):
        shown(page)
        kind = page.locator(".labeling > .item dd").first.inner_text()
        names = page.locator(".choice strong").all_inner_texts()
        if kind in names and turn % 2:
            page.keyboard.press(str(names.index(kind) + 1))
            continue
        if names:
            page.keyboard.press("/")
        page.keyboard.type(kind[:3] if kind in names else kind)
        page.keyboard.press("Enter")
    answers_reach(project, 12)
    assert groups_of(project) == project.truth
    page.reload()
    expect(page.locator(".choice .examples .item").first).to_be_visible()


def test_grids_by_touch_on_a_phone_in_the_dark(visit, fruit):
    project = fruit(200, ask="grid")
    phone = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "color_scheme": "dark"}
    page = visit(project.invite(), "Labeler one", **phone)
    for _ in range(12):
        shown(page)
        kind = page.locator(".anchor dd").first.inner_text()
        for tile in page.locator("button.tile").filter(has_not_text=kind).all():
            tile.dispatch_event("click")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("button", name="Done").tap()
    answers_reach(project, 12)
    assert_every_verdict_is_true(project)


def test_undo_unsure_and_flag(visit, fruit):
    project = fruit()
    page = visit(project.invite(), "Labeler one")
    first = answer_pair(page)
    answers_reach(project, 1)
    page.keyboard.press("z")
    assert shown(page) == first
    answers_reach(project, 0)
    page.keyboard.press("u")
    shown(page)
    page.keyboard.press("f")
    page.get_by_label("Note").fill("a test row")
    page.keyboard.press("Enter")
    answers_reach(project, 2)
    log = project.answers().to_pylist()
    assert [(row["answer"], row["status"]) for row in log[1:]] == [
        (None, "counted"),
        ("junk", "counted"),
    ]
    rows = {row["id"]: row for row in project.assignments().to_pylist()}
    assert (rows[log[2]["id"]]["group"], rows[log[2]["id"]]["source"]) == ("unassigned", "answer")


def test_two_labelers_at_once_and_a_skipped_question_goes_to_the_other(visit, fruit):
    project = fruit()
    link = project.invite()
    pages = [visit(link, "Same name") for _ in range(2)]
    skipped = shown(pages[0])
    pages[0].keyboard.press("s")
    seen = [[answer_pair(page) for page in pages] for _ in range(8)]
    answers_reach(project, 16)
    assert skipped in [second for _, second in seen]
    assert len({question for turn in seen for question in turn}) == 16
    assert set(project.status()["labelers"]) == {"Same name", "Same name (2)"}


def test_answers_survive_a_dropped_connection_and_a_reload(visit, fruit):
    project = fruit()
    page = visit(project.invite(), "Labeler one")
    shown(page)
    page.route("**/v1/**", lambda route: route.abort())
    answer_pair(page)
    answer_pair(page)
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    page.reload()
    assert project.status()["answers"] == 0
    page.unroute("**/v1/**")
    shown(page)
    answers_reach(project, 2)
    expect(page.get_by_text("The connection is lost")).to_be_hidden()


def test_an_idle_page_says_so_and_goes_on_when_items_come(visit, server, name):
    project = server.client().create_project(name)
    page = visit(project.invite(), "Labeler one")
    expect(page.get_by_role("heading", name="Nothing to ask right now")).to_be_visible()
    project.add([{"x": 1}, {"x": 2}])
    assert shown(page)


def test_markup_shows_as_text(visit, as_owner, server, name):
    roles = {MARKUP: "category", "photo": "image"}
    project = server.client().create_project(name, ask="label", roles=roles, instructions=MARKUP)
    project.add([{MARKUP: MARKUP, "x": x, "photo": "javascript:alert(1)"} for x in (1, 5, 9)])
    labeler = visit(project.invite(), MARKUP)
    shown(labeler)
    labeler.keyboard.type(MARKUP)
    labeler.keyboard.press("Enter")
    answers_reach(project, 1)
    for page in (
        labeler,
        *(as_owner(f"/{name}/{v}") for v in ("overview", "groups", "search", "history")),
    ):
        expect(
            page.locator("main").get_by_text(MARKUP).locator("visible=true").first
        ).to_be_visible()
        assert page.locator("main img, main b").count() == 0
    with server.http() as http:
        assert "default-src 'none'" in http.get("/").headers["content-security-policy"]


def test_only_what_was_asked_for_is_counted_against_the_budget(visit, fruit):
    project = fruit(budget=5)
    project.import_answers([{"id": item, "label": project.truth[item]} for item in "012345"])
    project.tell(project.ask()[0], None)
    page = visit(project.invite(), "Labeler one")
    expect(page.get_by_text("Everyone: 1 of 5")).to_be_visible()
