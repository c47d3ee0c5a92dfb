import json
import re
import shutil

import pytest
import truth
from commandline import start

from stackers_env import Board

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address():
    with start("play", "--web", "--port", 0, "pretrained,sims=64", "tactical") as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        program = shutil.which("chromium") or shutil.which(driver.chromium.executable_path)
        if not program:
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, address):
    problems = []
    with browser.new_context(has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(address) or problems.append(r.url))
        page.goto(address)
        expect(page.locator("#status")).to_have_text("Yellow to move")
        yield page
    assert not problems


def moves(page):
    return page.locator("#moves button")


def paste(page, text):
    page.fill("#pasted", text)
    page.press("#pasted", "Enter")


def test_a_whole_game_by_clicks(page):
    status = page.locator("#status")
    while "to move" in status.inner_text():
        page.locator(".cell:enabled").first.click()
        expect(status).to_have_text(re.compile("Yellow to move|wins|tie"))
    board = Board.from_moves(moves(page).all_inner_texts())
    assert (truth.winner(board.moves), status.inner_text()) == (1, "Red wins")
    expect(page.locator(".cell.winning")).to_have_count(4)
    expect(page.locator(".disc.winning")).to_have_count(4)
    page.click("#undo")
    expect(page.locator(".cell.yellow, .cell.red")).to_have_count(len(board.moves) - 2)


def test_touch_keys_and_dragging_work_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.click("[data-mode=analyse]")
    socket = page.locator(".peg[data-peg='3'] .socket")
    expect(page.locator(".tag")).to_have_count(16)
    before = socket.bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    page.touchscreen.tap(x, y)
    page.keyboard.type("b3")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y, steps=4)
    page.mouse.up()
    expect(moves(page)).to_have_text(["d1", "b3"])
    assert socket.bounding_box() != before
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_branches_and_proofs_survive_a_reload(page):
    paste(page, "1. c1 b2 2. c1 b2 3. c1 c1")
    expect(moves(page)).to_have_count(6)
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("b2")
    page.reload()
    expect(page.locator("#verdict")).to_have_text("Proved win for yellow")
    expect(page.locator(".cell.best")).to_have_text("Win")
    page.click("#branches button")
    expect(moves(page).last).to_have_text("c1")
    expect(page.locator("#verdict")).to_contain_text("About")


def test_two_agents_can_be_watched(page):
    page.click("[data-mode=watch]")
    page.click("#run")
    expect(moves(page).nth(2)).to_be_visible()


def test_records_open_with_names_as_text_and_errors_are_shown(page, tmp_path):
    name, path = "<img src=x>", tmp_path / "games.jsonl"
    path.write_text(json.dumps({"moves": "a1 d4", "players": [name, "b"]}), "utf-16")
    page.set_input_files("#file", path)
    expect(page.locator("#records")).to_contain_text(name)
    paste(page, "a1 z9")
    expect(page.locator("#error")).to_contain_text("move 2")
    expect(moves(page)).to_have_text(["a1", "d4"])
