import json
import mimetypes
import threading

import pytest

pytest.importorskip("fastapi")
from fastapi.testclient import TestClient

from agents import load
from agents.ui.analysis import Analyst
from agents.ui.web.server import Choices, make_app


@pytest.fixture
def client():
    released = threading.Event()
    agents = {"tactical": load("tactical"), "stuck": lambda _: released.wait()}
    app = make_app(agents, Analyst(load("pretrained,sims=16")), Choices(), seconds=1)
    with TestClient(app, base_url="http://127.0.0.1:8444") as client:
        yield client
        released.set()


@pytest.fixture
def patient():
    app = make_app({}, Analyst(load("pretrained,sims=16")), Choices(), seconds=600)
    return TestClient(app, base_url="http://127.0.0.1:8444")


def test_an_agent_moves(client):
    answer = client.post("/api/move", json={"moves": "c1b2c1b2c1", "agent": "tactical"})
    assert answer.json() == {"peg": 2}


@pytest.mark.parametrize(
    "turn",
    [
        {"agent": "random"},
        {"agent": 0},
        {"spec": "random"},
        {"moves": "a1" * 5},
        {"moves": "a1b1a1b1a1b1a1"},
        {"moves": " " * 5000},
    ],
)
def test_only_named_agents_and_real_positions_are_taken(client, turn):
    answer = client.post("/api/move", json={"moves": "", "agent": "tactical"} | turn)
    assert answer.status_code in (400, 422)
    assert isinstance(answer.json()["detail"], str)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("/api/setup", headers=headers).status_code == 403


def test_analysis_keeps_its_released_fields_and_bounds_its_effort(patient):
    def ask(**more):
        return patient.post("/api/analyse", json={"moves": "a1 d4 d1"} | more)

    first, deeper = ask().json(), ask(effort=4).json()
    assert first.keys() >= {"value", "proved", "pegs", "line"}
    assert first["pegs"][0].keys() >= {"peg", "prior", "visits", "value", "proved"}
    assert deeper["pegs"][0]["visits"] == 4 * first["pegs"][0]["visits"]
    assert [ask(effort=effort).status_code for effort in (0, 65, "2")] == [422] * 3


def test_exported_games_read_back_and_illegal_ones_are_refused(client):
    game = {"moves": "a1d4", "players": ["é", "\ud800"], "forfeit": "late"}
    headers = {"Content-Type": "application/json"}
    [record] = client.post("/api/export", content=json.dumps([game]), headers=headers).json()
    [back] = client.post("/api/records", content=json.dumps(record)).json()
    assert (back["moves"], back["players"], back["winner"]) == ([0, 15], game["players"], 1)
    assert client.post("/api/export", json=[{"moves": "a1" * 5}]).status_code == 400


def test_requests_are_bounded_in_size(client):
    assert client.post("/api/records", content=b"#" * 5_000_000).status_code == 413
    assert client.post("/api/records", content=iter([b"a1"])).status_code == 411


def test_a_stuck_agent_times_out_and_holds_up_no_other(client):
    names = ["stuck", "stuck", "tactical"]
    statuses = [client.post("/api/move", json={"moves": "", "agent": name}) for name in names]
    assert [answer.status_code for answer in statuses] == [504, 503, 200]


def test_scripts_keep_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")  # as the registry of Windows can
    app = make_app({}, None, Choices())
    answer = TestClient(app, base_url="http://127.0.0.1").get("/app.js")
    assert answer.headers["content-type"].startswith("text/javascript")
