"""The server keeps no game. Each request carries its moves, and can load no agent."""

import json
import logging
import mimetypes
import socket
from asyncio import CancelledError
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field

from agents.players.base import Agent, ForfeitError
from agents.players.spec import load, parse
from agents.ui.analysis import Analysis, Analyst
from agents.ui.analysis.review import Draft, summary
from agents.ui.levels import LEVELS, load_opponent
from agents.ui.web.guard import MAX_BODY_BYTES, guard, refusal
from agents.ui.web.thinker import Thinker
from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import LINES, STACKERS, require_stackers
from stackers_env.games.gravity.notation import MAX_TEXT_LENGTH
from stackers_env.io.files import decode_text
from stackers_env.records import GameRecord, parse_records

THINKING_SECONDS = 30.0
_ANALYSIS_SIMULATIONS = 4000
_MOST_EFFORT = 64
_REVIEW_PATIENCE = 10  # times that for one move or position, as a step may be a long proof


class Choices(NamedTuple):
    """How the page starts."""

    colour: str = "yellow"
    first: str = "me"
    records: Sequence[GameRecord] = ()
    best_of: int = 1


class Position(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    moves: Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]


class Turn(Position):
    agent: str


class Question(Position):
    effort: Annotated[int, Field(ge=1, le=_MOST_EFFORT)] = 1
    line: bool = True


class Line(Position):
    opening: Annotated[int, Field(ge=0)] = 0


class View(Position):
    """The line on the board, and the one that is reviewed beside it."""

    reviewed: Line | None = None


class PlayedGame(Line):
    players: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    forfeit: str | None = None
    red_starts: bool = False

    def to_record(self) -> GameRecord:
        record = GameRecord(Board.from_moves(self.moves))
        first, second = self.players or record.players
        return GameRecord(
            record.board, (first, second), self.opening, self.forfeit, self.red_starts
        )


class _AsciiResponse(JSONResponse):
    """A name in a record may be any JSON string, and not all of those can be written in UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def _for_the_page(records: Sequence[GameRecord]) -> list[dict[str, Any]]:
    for record in records:
        require_stackers(record.board.game, "the page")
    return [record.to_json() | {"moves": record.board.moves} for record in records]


def _by_moves(game: Board, analyses: list[Analysis | None]) -> dict[str, Any]:
    names = [game.game.peg_names[peg] for peg in game.moves]
    return {"".join(names[:ply]): found and found.to_json() for ply, found in enumerate(analyses)}


def _known(analyst: Analyst, view: View) -> dict[str, Any]:
    """The analyses of both lines, and the review that is read from those very analyses."""
    line = Board.from_moves(view.moves)
    analyses = _by_moves(line, [*map(analyst.known, line.history())])
    if view.reviewed is None:
        return {"analyses": analyses, "review": None}
    game = Board.from_moves(view.reviewed.moves)
    draft = Draft(analyst, game, view.reviewed.opening)
    review = {
        "note": draft.progress if draft.steps else summary(game, draft.mistakes),
        "mistakes": [mistake.to_json() for mistake in draft.mistakes],
        "steps": len(draft.steps),
    }
    return {"analyses": analyses | _by_moves(game, draft.analyses), "review": review}


def make_app(
    agents: dict[str, Agent], analyst: Analyst, choices: Choices, seconds: float = THINKING_SECONDS
) -> FastAPI:
    for agent in agents.values():
        require_stackers(getattr(agent, "game", None) or STACKERS, "the page")
    records = _for_the_page(choices.records)
    # The generated docs would load scripts from a CDN.
    app = FastAPI(openapi_url=None, default_response_class=_AsciiResponse)
    app.middleware("http")(guard)
    app.add_exception_handler(InputError, lambda _, error: refusal(400, str(error)))
    app.add_exception_handler(
        ForfeitError, lambda _, error: JSONResponse({"detail": str(error), "forfeit": True}, 400)
    )
    app.add_exception_handler(
        RequestValidationError, lambda _, __: refusal(422, "the request is malformed or too long")
    )
    players = {name: (agent, Thinker(seconds)) for name, agent in agents.items()}
    first_look, deeper_look = Thinker(seconds), Thinker(seconds)  # neither waits for the other
    reviewer = Thinker(_REVIEW_PATIENCE * seconds)

    @app.get("/api/setup")
    def setup() -> dict[str, Any]:
        limits = {"maxFileBytes": MAX_BODY_BYTES, "maxEffort": _MOST_EFFORT}
        page = {"agents": list(agents), "lines": LINES} | limits
        return page | choices._asdict() | {"records": records}

    @app.post("/api/moves")
    def read_moves(position: Position) -> dict[str, Any]:
        return {"moves": Board.from_moves(position.moves).moves}

    @app.post("/api/records")
    async def read_file(request: Request) -> list[dict[str, Any]]:
        text = decode_text(await request.body(), "the file")
        return _for_the_page(await run_in_threadpool(parse_records, text, "the file"))

    @app.post("/api/export")
    def export(games: list[PlayedGame]) -> list[dict[str, Any]]:
        return [game.to_record().to_json() for game in games]

    @app.post("/api/move")
    async def move(turn: Turn) -> dict[str, int]:
        if turn.agent not in players:
            raise InputError(f"this server has no agent named {turn.agent!r:.200}")
        board, (agent, thinker) = Board.from_moves(turn.moves), players[turn.agent]
        return {"peg": await thinker.think(lambda: agent(board))}

    @app.post("/api/analyse")
    async def analyse(question: Question) -> dict[str, Any]:
        board = Board.from_moves(question.moves)
        thinker = first_look if question.effort == 1 else deeper_look
        found = await thinker.think(lambda: analyst.analyse(board, question.effort, question.line))
        return found.to_json()

    @app.post("/api/review-step")
    async def review_step(line: Line) -> None:
        game = Board.from_moves(line.moves)

        def take_step() -> None:
            for step in Draft(analyst, game, line.opening).steps[:1]:
                step.run()

        await reviewer.think(take_step)

    @app.post("/api/known")
    def known(view: View) -> Response:
        return _AsciiResponse(_known(analyst, view))  # FastAPI's own encoding is slow on so much

    mimetypes.add_type("text/javascript", ".js")  # the registry of Windows may say text/plain
    mimetypes.add_type("text/css", ".css")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _analyst_among(names: Sequence[str], trust: bool) -> Analyst:
    """The first network that was named, or else the pretrained one, on a fixed budget."""
    specs = [parse(name) for name in [*names, "pretrained"] if name.lower() not in LEVELS]
    spec = next(spec for spec in specs if spec.kind == "network")
    is_trusted = trust or spec.get("trust")
    return Analyst(load(f"{spec.name},sims={_ANALYSIS_SIMULATIONS}", trust=is_trusted))


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A search that is still running when the server stops is cancelled, which is none."""
    was_cancelled = record.exc_info and isinstance(record.exc_info[1], CancelledError)
    return not was_cancelled and "graceful shutdown" not in record.getMessage()


def serve(names: Sequence[str], choices: Choices, port: int, seed: int | None, trust: bool) -> None:
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError as error:
            raise InputError(f"cannot use port {port}; try --port 0: {error.strerror}") from None
        agents = {name: stack.enter_context(load_opponent(name, seed, trust)) for name in names}
        app = make_app(agents, _analyst_among(names, trust), choices)
        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/ (Ctrl-C stops)", flush=True)
        settings = uvicorn.Config(
            app, log_level="warning", limit_concurrency=64, timeout_graceful_shutdown=1
        )
        logging.getLogger("uvicorn.error").addFilter(_is_a_fault)
        uvicorn.Server(settings).run([listener])
