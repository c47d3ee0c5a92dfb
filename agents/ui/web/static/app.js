// Joins the game, the drawings and the server. Every change goes through `update`.

import { Analyses } from "./analyses.js";
import { ask, readMoves } from "./api.js";
import { Arena } from "./arena.js";
import { drawControls, drawError, listAgents } from "./controls.js";
import { byId, isRepeatClick } from "./dom.js";
import { Game } from "./game.js";
import { drawGraph, plyAt } from "./graph.js";
import { listenToKeys } from "./keys.js";
import { drawLevels } from "./levels.js";
import { Link } from "./link.js";
import { drawMoves } from "./moves.js";
import { Records, save } from "./records.js";
import { drawReview, findMistakes } from "./review.js";
import { moveText } from "./rules.js";
import { drawHeadline, drawPlayers, drawPrompt, drawVerdict } from "./status.js";
import { withName } from "./words.js";

// So that the eye can follow.
const SHORTEST_TURN_MS = { play: 200, watch: 600 };
const BETWEEN_GAMES_MS = 2000;

const setup = await ask("setup");
const link = new Link();
const records = new Records(setup);
const analyses = new Analyses(setup.maxEffort, update, halt);
let game = new Game(setup);
let isWatching = false;
let isReviewing = false;
let isReadingLink = false;
let isWaiting = false; // for an agent's move, or for the next game
let error = null; // {message, beneath, halts}; while one halts, nothing more is asked of the server

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const showsAnalysis = () => game.mode !== "play" || Boolean(game.hints);

function agentToMove() {
  const { isOver, toMove } = game.board;
  const { seat, opponent, first, second } = game.inForce;
  if (isOver || error?.halts) return null;
  if (game.mode === "watch") return isWatching ? [first, second][toMove] : null;
  // A game between others is not taken over, nor a scored one reopened, until the user says so.
  const isFree = (game.playedIn === "play" || !game.players) && !game.series.hasScored;
  return game.mode === "play" && isFree && toMove !== seat && game.ply === game.line.length ? opponent : null;
}

function canMove() {
  const { isOver, toMove } = game.board;
  return !isOver && (game.mode === "play" ? toMove === game.inForce.seat : !isWatching);
}

const canResume = () => game.playedIn === "watch" && !game.isBlank && (!game.board.isOver || game.series.awaitsNextGame);
const canUndoMove = () => game.ply > (game.mode === "play" ? game.inForce.seat : 0);

// Wraps a user's action: whatever it does or throws, the page then shows.
const change = (action, beneath) => async (...given) => {
  error = null;
  try {
    await action(...given);
  } catch (failure) {
    error = { message: failure.message, beneath };
  }
  update();
};

function halt(failure) {
  error = { message: failure.message, halts: true };
}

function step(ply) {
  isWatching = false;
  game.goTo(ply);
}

const playPeg = change((peg) => {
  if (!canMove() || game.board.heights[peg] === 4) return;
  if (game.mode === "play") game.play(peg);
  else game.explore(peg);
});
const goTo = change(step);
const goToBranch = change((line, ply) => {
  game.follow(line);
  step(ply);
});
const arena = new Arena(byId("arena"), playPeg);

function update() {
  if (isReadingLink) return;
  isWatching &&= game.mode === "watch" && (!game.board.isOver || game.series.awaitsNextGame);
  link.write(game);
  const positions = [...game.line.keys(), game.line.length].map((ply) => game.line.slice(0, ply));
  const wanted = showsAnalysis() && !error?.halts;
  // Deepening would take time from an agent that is thinking.
  const deepens = wanted && !isWatching && agentToMove() === null;
  analyses.want(wanted ? [game.moves, ...positions] : [], deepens ? game.moves : null);
  draw(positions.map(analyses.of));
  advance();
}

function draw(chances) {
  const { board, colourOf, players } = game;
  const view = {
    board,
    colourOf,
    nameOf: (player) => players?.[player],
    titleOf: (player) => withName(colourOf(player), players?.[player]),
    analysis: showsAnalysis() && !board.isOver ? chances[game.ply] : undefined,
    canMove: canMove(),
    isReviewing,
    mistakes: isReviewing && showsAnalysis() ? findMistakes(game.line, chances) : null,
  };
  const canBringBack = link.canBringBack;
  arena.draw(view);
  drawLevels(byId("levels"), view, playPeg);
  drawHeadline(view, setup.agents[agentToMove()]);
  drawVerdict(view, analyses.isDeepening(game.moves));
  drawPlayers(game, view);
  drawPrompt(game, view, agentToMove() !== null);
  drawMoves(game, view, goTo, goToBranch);
  drawControls(game, { isWatching, canResume: canResume(), canUndo: canUndoMove() || canBringBack, canBringBack });
  byId("insight").hidden = !showsAnalysis();
  drawGraph(byId("graph"), chances, game.ply, view);
  drawReview(view, chances, goTo);
  records.draw(game);
  drawError(error);
}

// Does what needs no user: an agent's move or, in Watch, the start of the series' next game.
async function advance() {
  const isBetweenGames = () => isWatching && game.board.isOver && game.series.awaitsNextGame;
  if (isWaiting || (agentToMove() === null && !isBetweenGames())) return;
  isWaiting = true;
  if (isBetweenGames()) await sleep(BETWEEN_GAMES_MS).then(() => isBetweenGames() && game.nextGame());
  else await fetchMove();
  isWaiting = false;
  update();
}

async function fetchMove() {
  const turn = { moves: moveText(game.moves), agent: agentToMove() };
  const answer = ask("move", turn).catch((failure) => ({ failure }));
  const [{ peg, failure }] = await Promise.all([answer, sleep(SHORTEST_TURN_MS[game.mode])]);
  if (turn.moves !== moveText(game.moves) || turn.agent !== agentToMove()) return;
  if (!failure) game.play(peg);
  else if (failure.cause?.forfeit) game.concede(failure.message);
  else halt(failure);
}

function undo() {
  if (!canUndoMove()) return link.canBringBack && history.back();
  const isOwnTurn = game.mode === "play" && game.board.toMove === game.inForce.seat;
  step(game.ply - (isOwnTurn ? 2 : 1));
}

function run() {
  if (!isWatching && !canResume()) {
    if (game.isBlank || game.board.isOver || game.settings["best-of"] > 1) game.restart();
    else game.playOn();
  }
  isWatching = !isWatching;
}

async function followLink() {
  [isWatching, isReadingLink] = [false, true];
  const { game: linked, damaged } = await link.read(setup);
  [game, isReadingLink] = [linked, false];
  if (damaged.length) throw new Error(`Part of this link is damaged (${damaged.join(", ")}). The rest is shown.`);
}

async function loadPasted(event) {
  event.preventDefault();
  const moves = await readMoves(byId("pasted").value);
  if (!moves.length) throw new Error("There are no moves to load. Paste a list such as a1 d4 d1.");
  game.study({ moves });
  byId("pasted").blur();
}

async function openFile({ target }) {
  const [file] = target.files;
  target.value = "";
  await records.open(file);
  records.study(0, game);
}

// Each click of a double click counts for these.
const repeatable = {
  "to-start": () => step(0),
  back: () => step(game.ply - 1),
  forward: () => step(game.ply + 1),
  "to-end": () => step(game.line.length),
  "turn-left": () => arena.turn(-Math.PI / 8),
  "turn-right": () => arena.turn(Math.PI / 8),
  undo,
};
const single = {
  "new-game": () => game.restart(),
  "next-game"() {
    game.enter(game.playedIn);
    game.nextGame();
    isWatching = game.mode === "watch";
  },
  return: () => step(game.line.length),
  "play-on": () => game.playOn(),
  "bring-back": () => history.back(),
  review: () => (isReviewing = !isReviewing),
  "open-review"() {
    game.enter("analyse");
    isReviewing = true;
    update();
    byId("insight").scrollIntoView({ block: "nearest" });
  },
  save: () => save(game.toRecords()),
  retry: () => {},
  run,
};

function listen() {
  const on = (id, type, action, beneath) => byId(id).addEventListener(type, change(action, beneath));
  for (const [id, action] of Object.entries(repeatable)) on(id, "click", action);
  for (const [id, action] of Object.entries(single)) on(id, "click", (event) => isRepeatClick(event) || action());
  for (const name in game.settings) on(name, "change", ({ target }) => game.choose(name, Number(target.value)));
  for (const button of document.querySelectorAll("[data-mode]")) {
    button.addEventListener("click", change(() => game.enter(button.dataset.mode)));
  }
  on("hints", "change", ({ target }) => (game.hints = Number(target.checked)));
  on("graph", "click", (event) => step(plyAt(byId("graph"), event, game.line.length)));
  on("records", "change", ({ target }) => records.study(Number(target.value), game));
  on("paste", "submit", loadPasted, byId("paste"));
  on("file", "change", openFile, byId("file").closest(".row"));
  addEventListener("popstate", change(followLink)); // hashchange would come too late to stop a write
  listenToKeys(change((name) => repeatable[name]()), playPeg);
}

listAgents(setup.agents);
listen();
change(() => (setup.records.length && !location.hash ? records.study(0, game) : followLink()))();
