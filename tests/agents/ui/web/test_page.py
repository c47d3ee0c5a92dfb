import json
import re

import pytest
import truth
from commandline import start

from stackers_env import Board
from stackers_env.games.gravity.game import STACKERS
from stackers_env.records import GameRecord, write_records

expect = pytest.importorskip("playwright.sync_api").expect

STARTER_WINS = "a1 b1 a1 b1 a1 b1 a1"
FAILING_ANALYSIS = """() => {
    const real = fetch;
    window.fetch = (url, how) => (url.endsWith("analyse") ? Promise.reject() : real(url, how));
}"""


def shows(page, **texts):
    for name, text in texts.items():
        expect(page.locator("#" + name.replace("_", "-"))).to_contain_text(text)


def has_moves(page, text):
    expect(page.locator("#moves button")).to_have_text(text.split())


def has_players(page, yellow, red):
    expect(page.locator(".player[data-colour=yellow]")).to_have_text(yellow)
    expect(page.locator(".player[data-colour=red]")).to_have_text(red)


def paste(page, text):
    page.fill("#pasted", text)
    page.press("#pasted", "Enter")


def follow(page, fields):
    page.evaluate("fields => { location.hash = fields; }", fields)


def go_back(page):
    page.evaluate("history.back()")


def play(page, pegs):
    for peg in pegs.split():
        page.wait_for_selector(".cell:enabled")
        page.keyboard.type(peg)


def test_the_command_serves_its_records_and_a_series_against_a_real_agent(page, tmp_path):
    games = [GameRecord(Board.from_moves([peg]), (f"y{peg}", f"r{peg}")) for peg in range(3)]
    games.append(GameRecord(Board.from_moves("a1 d4"), ("Ann", "Bo"), forfeit="no answer"))
    write_records(tmp_path / "games.jsonl", games)
    options = ["--port", 0, "--best-of", 3, "--records", tmp_path / "games.jsonl"]
    with start("play", "--web", *options, "pretrained,sims=64") as server:
        page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
        has_players(page, "y0", "r0")
        page.select_option("#records", "3")
        page.reload()
        has_players(page, "Ann", "Bo")
        shows(page, status="Red wins by forfeit", prompt="Yellow (Ann) forfeits: no answer.")
        expect(page.locator("#records")).to_have_value("3")
        expect(page.locator("#verdict")).to_be_empty()

        page.click("[data-mode=play]")
        page.click("#new-game")
        status = page.locator("#status")
        while "to move" in status.inner_text():
            page.locator(".cell:enabled").first.click()
            expect(status).to_have_text(re.compile("Yellow to move|wins|tie"))
        board = Board.from_moves(page.locator("#moves button").all_inner_texts())
        assert (truth.winner(board.moves), status.inner_text()) == (1, "Red wins")
        shows(page, round="Game 1, best of 3")
        expect(page.locator(".cell.winning, .disc.winning")).to_have_count(8)
        page.click("#undo")
        expect(page.locator(".cell.yellow, .cell.red")).to_have_count(len(board.moves) - 2)


def test_a_series_changes_only_by_its_players_moves_and_undo(page, save_records):
    # The agent's first move does not fix the settings.
    page.select_option("#seat", "1")
    has_moves(page, "a1")
    page.select_option("#opponent", "twin")
    page.select_option("#best-of", "3")
    has_players(page, "you0", "twin0")
    play(page, "b1")
    has_moves(page, "a1 b1 a1")

    # A win that is set up in Analyse is nobody's, and Play goes on with the real game.
    page.click("[data-mode=analyse]")
    page.keyboard.type("b1d4b1d3")
    has_players(page, "Yellow", "Red")
    page.click("[data-mode=play]")
    play(page, "b1")
    has_moves(page, "a1 b1 a1 b1 a1")
    play(page, "b1")
    has_players(page, "you0", "twin1")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("d4b1")
    shows(page, status="Yellow wins", prompt="only tried out")
    page.click("#return")
    shows(page, prompt="Yellow (you) starts the next game.")

    # Undo stops at the start of its own game, and what it takes back is not saved.
    page.click("#next-game")
    play(page, "c3")
    page.keyboard.type("uu")
    shows(page, round="Game 2")
    expect(page.locator("#bring-back")).to_be_hidden()
    play(page, "a1 a1 a1 a1")
    has_players(page, "you1", "twin1")
    page.keyboard.type("uu")
    has_players(page, "you0", "twin1")
    won = GameRecord(Board.from_moves(STARTER_WINS), ("twin", "you"), red_starts=True)
    assert save_records() == [won, GameRecord(Board.from_moves("a1 b1 a1 b1"), ("you", "twin"))]

    # Bringing a series back loses neither it nor the one that took its place.
    page.click("#new-game")
    play(page, "c2")
    page.reload()
    page.click("#bring-back")
    has_moves(page, "a1 b1 a1 b1")
    page.click("#bring-back")
    shows(page, moves="2.c2")
    page.click("#bring-back")
    play(page, "a1 a1")
    page.click("#next-game")
    play(page, "b1 b1 b1")
    shows(page, prompt="Champion: red (twin), by 2\N{EN DASH}1.", round="Game 3")
    expect(page.locator("#next-game")).to_be_hidden()


def test_a_record_stays_as_it_was_played(page, save_records, tmp_path):
    record = GameRecord(Board.from_moves(STARTER_WINS), ("Ann", "Bo"), 2, red_starts=True)
    write_records(tmp_path / "games.jsonl", [record])
    page.set_input_files("#file", tmp_path / "games.jsonl")
    has_players(page, "Bo", "Ann")
    page.click("#moves button >> nth=3")
    page.keyboard.type("c1b1c2b1")
    shows(page, status="Yellow wins")
    has_players(page, "Yellow", "Red")
    assert save_records() == [record]
    [tried] = save_records("#save-line")
    assert (tried.players, tried.winner) == (("first player", "second player"), 1)

    page.keyboard.type("ud4")
    page.reload()
    labels = ["★ Played game", "Tried: 5. c1 b1 c2 b1×", "Tried: 5. c1 b1 c2 d4×"]  # noqa: RUF001
    expect(page.locator("#branches > span")).to_have_text(labels)
    page.click(".remove >> nth=1")
    expect(page.locator("#branches > span")).to_have_text(labels[:2])
    has_moves(page, STARTER_WINS)

    # To play on from it is a new game, whose opening was given.
    page.click("#moves button >> nth=3")
    page.click("#play-on")
    play(page, "a1 a1")
    assert save_records() == [record._replace(players=("you", "stacker"), opening=4)]


def test_a_tie_is_played_again(page):
    tie = truth.full_board(None).moves
    follow(page, f"mode=play&opponent=1&best-of=3&moves={STACKERS.write(tie[:62])}")
    shows(page, moves="62.")
    play(page, STACKERS.peg_names[tie[62]])
    shows(page, status="A tie", prompt="A tie is played again. Red (tier) starts")
    page.click("#next-game")
    has_moves(page, STACKERS.peg_names[tie[0]])
    has_players(page, "you0", "tier0")


def test_a_watched_series_is_the_agents_own_whatever_the_user_tries(page, gate, save_records):
    gate.clear()
    page.evaluate(FAILING_ANALYSIS)
    play(page, "c3")
    page.click("[data-mode=watch]")
    page.select_option("#first", label="slow")
    page.select_option("#best-of", "3")
    page.click("#run")
    has_moves(page, "a1 b1")
    shows(page, verdict="No analysis")
    page.click("#run")
    shows(page, run="Resume")
    gate.set()
    page.click("[data-mode=play]")
    play(page, "c4")
    page.click("[data-mode=watch]")
    page.keyboard.type("d4")
    page.keyboard.press("Home")
    page.reload()
    shows(page, run="Resume")
    page.evaluate(FAILING_ANALYSIS)
    page.click("#run")
    shows(page, prompt="Champion: yellow (slow), by 2\N{EN DASH}1.", run="Start")
    page.click("#back")
    has_players(page, "slow2", "twin1")
    assert [game.board for game in save_records()] == [Board.from_moves(STARTER_WINS)] * 3

    page.select_option("#first", label="quitter")
    page.click("#run")
    shows(page, prompt="Yellow (quitter) forfeits: it gave <b>up</b>. Champion: red (twin), by 2")
    results = [(game.players[game.winner], len(game.board.moves)) for game in save_records()]
    assert results == [("twin", 0), ("twin", 1)]


def test_settings_wait_for_the_next_game_and_a_replaced_game_comes_back(page):
    def is_as_won():
        has_moves(page, STARTER_WINS)
        shows(page, status="Yellow wins")
        has_players(page, "you", "stacker")

    play(page, "a1 a1 a1 a1")
    page.select_option("#seat", "1")
    page.select_option("#opponent", label="twin")
    page.reload()
    is_as_won()
    expect(page.locator("#pending")).to_be_visible()
    page.click("#new-game")
    shows(page, moves="a1")
    has_players(page, "you", "twin")
    expect(page.locator(".cell.red")).to_have_count(1)
    go_back(page)
    is_as_won()

    paste(page, "")
    shows(page, error="no moves")
    is_as_won()
    paste(page, "c3")
    has_moves(page, "c3")
    page.click("#games button:has-text('Your game')")
    is_as_won()


def test_a_released_link_opens_and_a_damaged_one_keeps_what_is_valid(page):
    released = (
        "mode=analyse&moves=a1d4d1&ply=2&opponent=0&first=0&second=30&colour=1&seat=0&hints=0"
    )
    follow(page, f"{released}&branch=a1b2c3")
    has_moves(page, "a1 d4 d1")
    shows(page, status="Red to move", branches="b2 c3")
    expect(page.locator("#error")).to_be_hidden()

    damaged = f"{released}&branch=a1c2&branch=b3b4z"
    follow(page, damaged)
    page.reload()
    shows(page, error="damaged (branch)", verdict="About")
    has_moves(page, "a1 d4 d1")
    expect(page.locator(".branch")).to_contain_text(["c2", "b3 b4"])
    assert page.evaluate("location.hash") == f"#{damaged}"

    # Who won the first game still follows from its place.
    follow(page, f"mode=play&best-of=5&moves=&game={STARTER_WINS.replace(' ', '')}&game=a1b?")
    shows(page, error="damaged (game)", round="Game 3")
    has_players(page, "you1", "stacker0")

    follow(page, "moves=a1d4d1")
    has_moves(page, "a1 d4 d1")
    expect(page.locator("[data-mode=analyse]")).to_have_attribute("aria-pressed", "true")
    follow(page, "a1d4d1")
    shows(page, error="cannot be read")

    # This is a link from a server that had another agent in the first place.
    page.click("#retry")
    play(page, "c3")
    has_moves(page, "c3 b1")
    follow(page, page.evaluate("location.hash").replace("stacker", "easy"))
    shows(page, prompt="no agent “easy”")
    play(page, "c3")
    has_players(page, "you", "easy")
    has_moves(page, "c3 b1 c3")


def test_analysis_deepens_and_recommends_its_best_figure(page):
    paste(page, "a2 c2 b2 c3 c2 a3 c2 c3 c3")
    shows(page, depth=re.compile(r"^(128|512|2,048) simulations of the best peg\. $"))
    texts = page.locator(".cell.next").all_inner_texts()
    best = page.inner_text(".cell.best")
    assert int(best[:-1]) == max(
        int(text.strip("~%")) for text in texts if re.search(r"^~|%", text)
    )
    assert sum(text.startswith("~") for text in texts) == page.locator(".tag.rough").count() > 0


def test_branches_and_proofs_survive_a_reload(page):
    paste(page, "1. c1 b2 2. c1 b2 3. c1 c1")
    shows(page, moves="6.c1")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("b2")
    page.reload()
    expect(page.locator(".judgement")).to_have_text("Proved win for yellow in 1")
    expect(page.locator(".tag.best")).to_have_text("Win 1")
    page.click("#branches .played button")
    has_moves(page, "c1 b2 c1 b2 c1 c1")
    shows(page, verdict="About")


def test_a_phone_keeps_board_state_and_next_action_in_view(page):
    def in_view(*selectors):
        for selector in ("#levels", "#status", "#players", "#prompt", *selectors):
            expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)

    page.set_viewport_size({"width": 390, "height": 720})
    page.select_option("#best-of", "3")
    play(page, "c3 c3 d1 d2")
    shows(page, status="Red wins", mover="stacker")
    in_view("#next-game", "#review")

    page.click("#review")
    losing = "#mistakes button >> nth=0"
    expect(page.locator(losing)).to_have_text(
        re.compile(r"7\. d2 by yellow \(you\) .*lost the game: .* → Loss\. Best was b1")
    )
    entries = page.locator("#mistakes button").all_inner_texts()
    in_view(losing)
    page.click(losing)
    expect(page.locator(".cell.best")).to_have_attribute("data-peg", "1")
    page.click(".cell.best")
    expect(page.locator("#mistakes button")).to_have_text(entries)
    in_view(losing, "#return")
    page.click("#moves button >> nth=1")
    in_view("#forward")
    page.click("[data-mode=watch]")
    in_view("#run")

    names = [f"runs/quick/checkpoints/000000{number}.safetensors" for number in (10, 20)]
    follow(page, f"moves=a1&player={names[0]}&player={names[1]}")
    has_players(page, "…/00000010…", "…/00000020…")


def test_keys_work_after_a_dropdown_and_stepping_back_says_how_to_go_on(page):
    page.focus("#opponent")
    play(page, "c3")
    has_moves(page, "c3 b1")
    page.focus("#seat")
    page.keyboard.press("ArrowRight")
    page.focus("#opponent")
    page.keyboard.press("ArrowLeft")
    shows(page, prompt="You are looking back, at move 1 of 2.")
    assert (page.input_value("#seat"), page.input_value("#opponent")) == ("0", "stacker")
    page.click("#return")
    shows(page, status="Yellow to move")
    page.click("#back")
    page.click("#play-on")
    shows(page, status="Yellow to move", moves="1.c32.b1")


def test_a_phone_can_tap_and_drag_and_sees_errors_and_steady_buttons(page, tmp_path):
    def place(selector):
        return page.locator(selector).bounding_box()

    page.set_viewport_size({"width": 390, "height": 720})
    page.click("[data-mode=analyse]")
    page.click("#view")
    expect(page.locator(".tag")).to_have_count(16)
    socket, steps = place(".peg[data-peg='3'] .socket"), place("#back")
    x, y = socket["x"] + socket["width"] / 2, socket["y"] + socket["height"] / 2
    if page.context.browser.browser_type.name == "chromium":
        page.touchscreen.tap(x, y)
        page.dblclick(".peg[data-peg='0'] .socket", force=True)
    else:  # over BiDi, Playwright has no tap and does not count clicks
        page.mouse.click(x, y)
        page.click(".peg[data-peg='0'] .socket", force=True)
        page.dispatch_event("#arena", "click", {"detail": 2})
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y, steps=4)
    page.mouse.up()
    has_moves(page, "d1 a1")
    assert place(".peg[data-peg='3'] .socket") != socket

    name, path = "<img src=x> " * 20, tmp_path / "games.jsonl"
    path.write_text(json.dumps({"moves": "a1 d4", "players": [name, "b"]}), "utf-16")
    page.set_input_files("#file", path)
    shows(page, records=name, mover=name, verdict=name)
    assert place("#back") == steps
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    paste(page, "a1 z9")
    shows(page, error="move 2")
    expect(page.locator("#error")).to_be_in_viewport(ratio=0.9)
    has_moves(page, "a1 d4")


def test_an_answer_that_is_cut_short_is_a_failure(page):
    outcome = page.evaluate(
        """async () => {
            const { ask } = await import(new URL("api.js", location.href));
            window.fetch = async () => new Response('{"pegs": [');
            return ask("setup").catch((error) => error.message);
        }"""
    )
    assert "does not answer" in outcome
