import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, server):
    """Opens a link in a browser of its own. Script errors and foreign requests fail the test."""
    contexts, faults = [], []

    def open_link(link, name=None, **settings):
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        page.goto(link)
        if name is not None:
            page.get_by_label("Your name").fill(name)
            page.keyboard.press("Enter")
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def as_owner(visit, server):
    return lambda place: visit(f"{server.url}/#token={server.token}&to={place}")


@pytest.fixture
def fruit(server, name):
    """Makes a project of three obvious kinds, with each item's kind in its `kind` cell."""

    def create(count=60, **options):
        project = server.client().create_project(name, **options)
        kinds = [("apple", "pear", "plum")[index % 3] for index in range(count)]
        rows = [
            {"kind": k, "size": len(k) * 9 + i % 7, "box": f"b{i % 2}"} for i, k in enumerate(kinds)
        ]
        project.truth = dict(zip(project.add(rows), kinds, strict=True))
        return project

    return create
