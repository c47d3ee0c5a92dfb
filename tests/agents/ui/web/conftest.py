"""A real server and real browsers for the page's tests."""

import shutil
import socket
import threading

import pytest
import truth
from commandline import wait_for

from agents import ForfeitError, load
from agents.ui.analysis import Analyst
from stackers_env.records import read_records

PATIENCE_MS = 120_000
# This channel drives an ordinary Firefox, by WebDriver BiDi.
FIREFOX = {"channel": "moz-firefox", "firefox_user_prefs": {"ui.prefersReducedMotion": 1}}
OURS = ("http://127.0.0.1:", "blob:http://127.0.0.1:")
# The page pauses so that the eye can follow, and a test need not.
HURRY = "{ const wait = setTimeout; window.setTimeout = (job, ms) => wait(job, ms / 50); }"


@pytest.fixture(scope="module")
def gate():
    """While it is shut, the agent `slow` does not make a game's third move."""
    return threading.Event()


@pytest.fixture(scope="module")
def address(gate):
    uvicorn = pytest.importorskip("uvicorn")
    from agents.ui.web.server import Choices, make_app

    def stacker(board):
        """Stacks on a1 if it starts and else on b1, so between two the starter wins."""
        return board.to_move

    def tier(board):
        return truth.full_board(None).moves[len(board.moves)]

    def quitter(board):
        raise ForfeitError("it gave <b>up</b>")

    def slow(board):
        if len(board.moves) == 2:
            gate.wait()
        return stacker(board)

    agents = {agent.__name__: agent for agent in (stacker, tier, quitter, slow)} | {"twin": stacker}
    analyst = Analyst(load("pretrained,sims=64"))
    analyst.analyse(truth.late_positions(1, 40)[0])  # compiling must not count against a time limit
    app = make_app(agents, analyst, Choices(), seconds=PATIENCE_MS / 1000)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        gate.set()
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, downloads):
    """One serves all the tests, as a new one takes Firefox a second."""
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        if request.param == "chromium":
            kind, options = driver.chromium, {}
            program = shutil.which("chromium") or shutil.which(kind.executable_path)
        else:
            kind, options = driver.firefox, FIREFOX
            program = shutil.which("firefox-esr") or shutil.which("firefox")
        if not program:
            pytest.skip(f"{request.param} is not installed")
        with kind.launch(executable_path=program, downloads_path=downloads, **options) as browser:
            try:
                context = browser.new_context(has_touch=True, reduced_motion="reduce")
            except playwright.Error as error:
                if "unknown command" not in error.message:
                    raise
                pytest.skip("this Playwright needs a later Firefox: see constraints.txt")
            context.set_default_timeout(PATIENCE_MS)
            context.add_init_script(HURRY)
            page, problems = context.new_page(), []
            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", lambda r: r.url.startswith(OURS) or problems.append(r.url))
            yield page, problems


@pytest.fixture
def page(tab, address):
    """The page as a new visitor finds it. It may throw nothing, and ask no other host."""
    page, problems = tab
    problems.clear()
    page.set_viewport_size({"width": 1000, "height": 800})
    page.goto(address)
    page.wait_for_selector(".cell")
    yield page
    page.evaluate("() => { sessionStorage.clear(); Storage.prototype.setItem = () => {}; }")
    assert not problems


@pytest.fixture
def save_records(page, downloads):
    def is_whole(path):
        return path.suffix in ("", ".jsonl") and path.stat().st_size > 0

    def save(button="#save"):
        """Firefox reports no download over BiDi, so this watches the folder."""
        earlier = set(downloads.iterdir())
        page.click(button)
        wait_for(lambda: any(map(is_whole, set(downloads.iterdir()) - earlier)))
        return read_records(next(filter(is_whole, set(downloads.iterdir()) - earlier)))

    return save
