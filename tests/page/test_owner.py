"""An owner's page, in Chromium."""

from collections import Counter

from playwright.sync_api import expect
from support import answer, eventually, groups_of


def test_create_a_project_upload_and_export(as_owner, server, name, tmp_path):
    (tmp_path / "bad.csv").write_text("key;x\na;1,5\nb;inf\n")
    (tmp_path / "good.csv").write_text("key;x\n007;1,5\n008;2,5\n")
    page = as_owner("/")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Column of ids").fill("key")
    for file, outcome in (("bad.csv", "row 2, column 'x'"), ("good.csv", "Added 2 items")):
        page.get_by_label("File:").set_input_files(tmp_path / file)
        page.get_by_role("button", name="Create").click()
        expect(page.get_by_text(outcome)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert '"007","unassigned",0,"model","007","1,5"' in download.value.path().read_text()


def test_the_overview_shows_progress(as_owner, fruit, name):
    project = fruit()
    answer(project, project.truth, 12)
    page = as_owner(f"/{name}/overview")
    expect(page.get_by_role("img", name="A map of 60 items in 3 groups")).to_be_visible()
    expect(page.get_by_role("img", name="after 12 answers")).to_be_visible()
    expect(page.get_by_role("row", name="tester 12")).to_be_visible()


def test_name_merge_move_and_revert(as_owner, fruit, name):
    project = fruit()
    answer(project, project.truth, 12)
    before = groups_of(project)
    page = as_owner(f"/{name}/groups")

    def act(group, action):
        page.get_by_role("region", name=group, exact=True).get_by_role(
            "button", name=action
        ).first.click()

    act(before["0"], "Name")
    page.get_by_role("textbox", name="Name").fill("Apples")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Apples")).to_be_visible()
    act(before["1"], "Merge")
    page.get_by_label("Into").select_option("Apples")
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(page.locator(".group")).to_have_count(2)
    assert Counter(groups_of(project).values()) == {"Apples": 40, before["2"]: 20}
    act(before["2"], "plum")
    page.get_by_label("To the group").fill("Apples")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Moved 1 item")).to_be_visible()
    assert Counter(groups_of(project).values())["Apples"] > 40

    page.get_by_role("link", name="history").click()
    page.get_by_label("Labeler").select_option("owner")
    page.get_by_role("button", name="Revert all by owner").click()
    page.get_by_role("dialog").get_by_role("button", name="Revert").click()
    expect(page.get_by_text("Reverted 3 answers")).to_be_visible()
    assert sorted(Counter(groups_of(project).values()).values()) == [20, 20, 20]
    page.get_by_label("Labeler").select_option("tester")
    page.get_by_role("button", name="Revert", exact=True).first.click()
    eventually(lambda: project.status()["answers"] == 11)


def test_split_by_search_and_send_a_slice_to_review(as_owner, fruit, name):
    project = fruit(ask="label")
    project.import_answers([{"id": str(i), "label": "fruit"} for i in range(3)])
    page = as_owner(f"/{name}/groups")
    page.get_by_role("link", name="Split").click()
    page.get_by_label("Text").fill("PLUM")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_role("heading", name="20 items")).to_be_visible()
    page.get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Move selected").click()
    page.get_by_label("To the group").fill("plums")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Moved 20 items")).to_be_visible()
    assert {groups_of(project)[str(i)] for i in range(2, 60, 3)} == {"plums"}

    page.get_by_label("Text").fill("pear")
    page.get_by_role("combobox", name="Group").select_option("")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("button", name="Send all matches to review").click()
    # Of the 20 pears, one is answered and one is its copy.
    expect(page.get_by_text("18 items will be put to labelers")).to_be_visible()
    assert {project.truth[question.items[0]] for question in project.ask(18)} == {"pear"}


def test_an_invite_link_works_until_it_is_revoked(as_owner, visit, fruit, name):
    project = fruit()
    page = as_owner(f"/{name}/settings")
    page.get_by_label("Instructions").fill("Take your time.")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Make an invite link").click()
    labeler = visit(page.get_by_label("The link").input_value(), "Labeler one")
    expect(labeler.get_by_text("Take your time.")).to_be_visible()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    labeler.reload()
    expect(labeler.get_by_role("heading", name="Sign in")).to_be_visible()
    assert project.describe()[0].instructions == "Take your time."
