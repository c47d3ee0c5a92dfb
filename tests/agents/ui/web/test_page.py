import json
import re
from pathlib import Path

import pytest
import truth
from commandline import start

from stackers_env import Board
from stackers_env.games.gravity.game import STACKERS
from stackers_env.records import GameRecord, write_records

expect = pytest.importorskip("playwright.sync_api").expect

STARTER_WINS = "a1 b1 a1 b1 a1 b1 a1"
FAILING_ANALYSIS = "route == 'analyse' || route == 'known'"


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


def in_view(page, *selectors):
    for selector in selectors:
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)


def fail(page, condition):
    """Requests that meet a condition on `route` and `body` time out, until the next reload."""
    page.evaluate(
        f"""() => {{
            const real = fetch;
            window.fetch = async (url, how) => {{
                const [route, body] = [url.split("/").at(-1), JSON.parse(how.body)];
                if (!({condition})) return real(url, how);
                return new Response('{{"detail": "it took too long"}}', {{ status: 504 }});
            }};
        }}"""
    )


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
    shows(page, round="Game 2", news="Moves were taken back")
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
    has_moves(page, "a1 b1 a1 b1 c1 b1 c2 b1")
    page.click("#return")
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
    fail(page, FAILING_ANALYSIS)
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
    fail(page, FAILING_ANALYSIS)
    page.click("#run")
    shows(page, prompt="Champion: yellow (slow), by 2\N{EN DASH}1.")
    expect(page.locator("#run")).to_be_disabled()  # it was "Pause" a moment ago
    page.click("#back")
    has_players(page, "slow2", "twin1")
    assert [game.board for game in save_records()] == [Board.from_moves(STARTER_WINS)] * 3

    page.select_option("#first", label="quitter")
    page.click("#new-game")
    page.click("#run")
    shows(page, state="Champion: red (twin), by 2", forfeit="(quitter) forfeits: it gave <b>up</b>")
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
    def on_stage(*selectors):
        in_view(page, "#levels", "#status", "#players", "#prompt", *selectors)

    page.set_viewport_size({"width": 390, "height": 720})
    page.select_option("#best-of", "3")
    play(page, "c3 c3 d1 d2")
    shows(page, status="Red wins", mover="stacker")
    on_stage("#next-game", "#review")

    page.click("#review")
    losing = "#mistakes button >> nth=0"
    expect(page.locator(losing)).to_have_text(
        re.compile(r"7\. d2 by yellow \(you\) .*lost the game: .* → Loss\. Best was b1")
    )
    on_stage(losing)
    page.click(losing)
    expect(page.locator(".cell.best")).to_have_attribute("data-peg", "1")
    page.click(".cell.best")
    expect(page.locator(losing)).to_contain_text("7. d2 by yellow (you)")
    on_stage(losing, "#return")
    page.click("#moves button >> nth=1")
    on_stage("#forward")
    page.click("[data-mode=watch]")
    on_stage("#run")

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


# No click loses a game, a series or a branch.

SAMPLES = Path(__file__).parents[3] / "samples" / "page"
WON = STARTER_WINS.replace(" ", "")
SERIES = f"v=2&best-of=3&play.player=you&play.player=stacker&play.best-of=3&play.game={WON}"
PAUSED = "v=2&mode=watch&first=slow&watch.player=slow&watch.player=twin&watch.game=a1b1"


def middle_of(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def has_branches(page, *labels):
    expect(page.locator(".branch")).to_contain_text(list(labels))
    expect(page.locator(".branch")).to_have_count(len(labels))


def test_a_series_outlasts_analysis_and_every_button(page, save_records):
    follow(page, f"{SERIES}&play.branch-1=c3&play.game=a1b1a1")
    shows(page, round="Game 2")
    page.click("[data-mode=analyse]")
    page.keyboard.type("d4d3")
    page.click("#return")
    expect(page.locator("[data-mode=play]")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#play-on")).to_be_disabled()

    page.keyboard.press("ArrowLeft")
    page.click("#play-on")
    shows(page, news="Your series was put away")
    page.click("#bring-back")
    page.click("#return")
    has_players(page, "you1", "stacker0")

    # An earlier game is still a part of its series, and keeps its branches.
    page.click("[data-mode=analyse]")
    page.click("#games button:has-text('Your game 1')")
    page.reload()
    shows(page, round="Game 1", status="Yellow wins")
    has_branches(page, "1. c3")
    assert [len(record.board.moves) for record in save_records()] == [7, 3]

    page.click("#return")
    page.click("#new-game")
    play(page, "a1")
    page.keyboard.press("Enter")
    has_moves(page, "a1 b1")
    expect(page.locator("#shelf option:enabled")).to_have_count(2)


def test_pause_and_resume_share_a_spot_and_back_restores_one_mode(page, gate):
    gate.clear()
    follow(page, PAUSED)
    shows(page, run="Resume")
    spot = middle_of(page, "#run")
    for label in ("Pause", "Resume", "Pause", "Resume"):
        page.mouse.click(*spot)
        shows(page, run=label)
    has_moves(page, "a1 b1")
    gate.set()

    page.click("#new-game")
    shows(page, news="The watched game was put away", run="Start")
    page.click("[data-mode=play]")
    play(page, "a1 a1 a1 a1")
    shows(page, status="Yellow wins")
    go_back(page)
    has_moves(page, "a1 b1")
    page.click("[data-mode=play]")
    has_moves(page, STARTER_WINS)


def test_a_removed_branch_leaves_a_gap_and_comes_back(page):
    page.click("[data-mode=analyse]")
    page.keyboard.type("a1d4d1a4b2uc3")
    page.click(".remove >> nth=1")
    has_moves(page, "a1 d4 d1 a4 b2")
    expect(page.locator(".cell.yellow, .cell.red")).to_have_count(4)

    page.keyboard.type("c2uc1")
    page.locator(".remove >> nth=0").scroll_into_view_if_needed()
    spot = middle_of(page, ".remove >> nth=0")
    page.mouse.dblclick(*spot)
    page.mouse.click(*spot)
    page.keyboard.press("Enter")
    has_branches(page, "a4 c2", "a4 c1")

    # What was tried since stays.
    page.keyboard.type("ud3")
    page.click("#bring-back")
    has_branches(page, "a4 b2", "a4 c2", "a4 c1", "a4 d3")
    page.click("#bring-back")
    shows(page, branches="a4 c3")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_record_keeps_its_branch_and_its_review(page, tmp_path):
    games = [GameRecord(Board.from_moves(moves), ("Ann", "Bo")) for moves in ("c3", STARTER_WINS)]
    write_records(tmp_path / "games.jsonl", games)
    page.set_input_files("#file", tmp_path / "games.jsonl")
    page.select_option("#records", "1")
    page.click("#review")
    page.keyboard.type("ud4")
    page.select_option("#records", "0")
    expect(page.locator("#findings")).to_be_hidden()
    page.select_option("#records", "1")
    has_branches(page, "7. d4")
    shows(page, mistakes="6. b1 by red (Bo)")


def test_undo_links_and_the_bare_address_lose_nothing(page, address):
    follow(page, SERIES)
    page.click("#undo")
    has_players(page, "you0", "stacker0")
    page.click("#bring-back")
    has_players(page, "you1", "stacker0")

    follow(page, "mode=play&moves=c3b1")
    shows(page, news="Your series was put away")
    paste(page, "d4")
    has_moves(page, "d4")
    page.goto(address)
    page.wait_for_selector(".cell")
    has_moves(page, "")
    page.select_option("#shelf", label="Play: you v stacker, 7 moves, a1 b1 a1 b1")
    has_players(page, "you1", "stacker0")
    expect(page.locator("#shelf option:enabled")).to_contain_text(["c3 b1"])


def test_what_each_version_stored_opens(page, address):
    samples = sorted(SAMPLES.glob("*.json"))
    assert len(samples) == 2
    for sample in (json.loads(path.read_text()) for path in samples):
        page.goto(f"{address}icon.svg")
        page.evaluate("sessionStorage.clear()")
        page.evaluate("all => { Object.assign(sessionStorage, all); }", sample["storage"])
        page.goto(address + sample["hash"])
        has_moves(page, "c3 b1")
        page.click("#bring-back")
        shows(page, round="Game 2, best of 3")
        has_players(page, "you1", "stacker0")
        has_branches(page, "d4")


def test_the_smallest_phone_shows_every_message_and_moves_no_button(page):
    def places():
        return [page.locator(each).bounding_box() for each in ("#review", "#play-on", "#new-game")]

    page.set_viewport_size({"width": 320, "height": 568})
    first = places()
    forfeit = "it+went+on+and+on+" * 20
    follow(page, f"{SERIES}&play.game=:{forfeit}&colour=1")
    shows(page, state="Champion: yellow (you)")
    in_view(page, "[data-mode=analyse]", "#state", "#pending", "#new-game")
    assert places() == first
    page.click("#new-game")
    in_view(page, "#news", "#bring-back")
    page.click("[data-mode=analyse]")
    assert places() == first

    page.keyboard.type("a1ua2")
    page.click(".remove >> nth=0")
    in_view(page, "#news", "#bring-back")
    assert page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")


# The review, the board and the graph show the same figures.

# In one go, as a deeper analysis may come at any time.
FIGURES = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const now = document.querySelector("#graph .now").getAttribute("x1");
    const points = all("#graph .curve").flatMap((curve) => curve.getAttribute("points").split(" "));
    return {
        entry: all("#mistakes [aria-pressed=true]")[0]?.textContent,
        cells: all(".cell.next").map((cell) => [cell.ariaLabel.slice(0, 2), cell.textContent]),
        best: all(".cell.best")[0]?.ariaLabel.slice(0, 2),
        height: Number(points.find((point) => point.startsWith(`${now},`))?.split(",")[1]),
    };
}"""


def unseen_start(page):
    """The browsers share a server, which remembers what it has analysed."""
    return "c4" if page.context.browser.browser_type.name == "firefox" else "b4"


def check_the_chosen_entry(page):
    seen = page.evaluate(FIGURES)
    parts = re.fullmatch(r"(\d+)\. (\w+) by .*: (\S+) → (\S+)\. Best was (\w+)", seen["entry"])
    number, peg, before, after, best = parts.groups()
    cells = dict(seen["cells"])
    assert (seen["best"], cells[best], cells[peg]) == (best, before, after)
    assert best != peg
    chance = int({"Win": "100%", "Tie": "50%", "Loss": "0%"}.get(before, before)[:-1])
    first_players = 50 + 50 * (60 - seen["height"]) / 52
    assert first_players == pytest.approx(chance if int(number) % 2 else 100 - chance, abs=1)


def test_an_entry_agrees_with_the_board_and_the_graph_as_they_deepen(page):
    paste(page, "b2 a2 b2 d3 c3 b2 a1 c1 d4")
    page.click("#review")
    shows(page, review_note="The move that lost")
    page.click("#mistakes button:not(:has-text('Win')) >> nth=0")
    check_the_chosen_entry(page)
    shows(page, depth=re.compile(r"simulations of the best peg\. $"))
    shows(page, review_note="The move that lost")
    check_the_chosen_entry(page)


def test_what_is_not_known_yet_is_not_drawn_and_failures_are_told(page):
    fail(page, "route == 'review-step' || body.effort || body.line === false")
    paste(page, f"{unseen_start(page)} d2 a3 d2 b1 b1 c1")
    shows(page, depth="The deeper search stopped: it took too long")
    page.click("#moves button >> nth=3")
    page.click("#review")
    shows(page, verdict="About", review_note="The review is held up: it took too long")
    curves = page.locator("#graph .curve").evaluate_all("all => all.map(c => c.points.length)")
    assert len(curves) > 1
    assert sum(curves) < 8


def test_a_review_shows_its_progress(page):
    page.evaluate(
        """() => {
            const real = fetch;
            let steps = 0;
            const isHeld = (url) => url.endsWith("review-step") && ++steps > 1;
            window.fetch = (url, how) => (isHeld(url) ? new Promise(() => {}) : real(url, how));
        }"""
    )
    fail(page, "route == 'analyse'")
    paste(page, f"{unseen_start(page)} a3 a3 d2")
    page.click("#review")
    shows(page, review_note="Reviewing… looking at move 3")
    expect(page.locator("#progress")).to_be_visible()
