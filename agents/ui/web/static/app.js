// Joins the session, the drawings and the server. Every change goes through `update`.

import { Analyses } from "./analyses.js";
import { ask, readMoves } from "./api.js";
import { Arena } from "./arena.js";
import { guardClicks } from "./clicks.js";
import { drawControls, drawError, listAgents } from "./controls.js";
import { byId, sleep } from "./dom.js";
import { AGENT_SETTINGS } from "./fields.js";
import { drawGraph, plyAt } from "./graph.js";
import { listenToKeys } from "./keys.js";
import { arrange, showReview } from "./layout.js";
import { drawLevels } from "./levels.js";
import { Link } from "./link.js";
import { drawBranches, drawGames, drawMoves } from "./moves.js";
import { Records, save } from "./records.js";
import { drawReview, mistakesOn } from "./review.js";
import { isSameLine, moveText } from "./rules.js";
import { Session } from "./session.js";
import { drawHeadline, drawPlayers, drawPrompt, drawVerdict } from "./status.js";
import { shortName, withName } from "./words.js";

// So that the eye can follow.
const SHORTEST_TURN_MS = { play: 200, watch: 600 };
const BETWEEN_GAMES_MS = 2000;

const setup = await ask("setup");
const link = new Link();
const records = new Records(setup);
const analyses = new Analyses(setup.maxEffort, update);
const session = new Session(setup);
let isWatching = false;
let isReadingLink = false;
let isWaiting = false; // for an agent's move, or for the next game
let error = null; // {message, beneath, halts}; while one halts, no agent is asked to move

const showsAnalysis = () => session.mode !== "play" || Boolean(session.hints);

// An agent of the mode's unfinished series that this server does not have.
function missingAgent() {
  const { series } = session.table;
  if (session.mode === "analyse" || (series.board.isOver && !series.awaitsNextGame)) return undefined;
  return series.players?.find((name, player) => player !== series.you && !setup.agents.includes(name));
}

function agentToMove() {
  const isRunning = session.mode === "play" || isWatching;
  return isRunning && !error?.halts && missingAgent() === undefined ? session.table.series.agentToMove : null;
}

// Whether a peg would be the user's move in their game. Any other is only tried out.
const isAtTheGame = () => session.mode === "play" && session.table.isLive;

function canMove() {
  const { board, series } = session.table;
  return !board.isOver && !isWatching && (!isAtTheGame() || board.toMove === series.seat);
}

// A watched series that is over stays until "New game".
function canRun() {
  const { series } = session.tables.watch;
  return (!series.board.isOver || series.awaitsNextGame) && missingAgent() === undefined;
}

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

function step(ply) {
  isWatching = false;
  session.table.goTo(ply);
}

const playPeg = change((peg) => {
  const { table } = session;
  if (!canMove() || table.board.heights[peg] === 4) return;
  if (isAtTheGame()) table.play(peg);
  else table.tryOut(peg);
});
const goTo = change(step);
const goToPosition = change((line, ply) => {
  isWatching = false;
  session.table.show(line, ply);
});
const removeBranch = change((branch) => session.table.remove(branch));
const showGame = change((name, number) => {
  session.shown = name;
  if (number !== session.table.number) session.table.showGame(number);
});
const arena = new Arena(byId("arena"), playPeg);

function update() {
  if (isReadingLink) return;
  const { table, mode } = session;
  isWatching &&= mode === "watch" && canRun();
  link.write(session, session.shelve());
  const reviewed = mode === "analyse" ? table.reviewed : null;
  // Deepening would take time from an agent that is thinking.
  const deepens = !isWatching && agentToMove() === null;
  analyses.want(showsAnalysis() ? { line: table.line, ply: table.ply, deepens, reviewed } : null);
  draw(reviewed);
  advance();
}

function draw(reviewed) {
  const { table, mode } = session;
  const { board, line, record } = table;
  const { review, failures } = analyses;
  const chances = [...line.keys(), line.length].map((ply) => analyses.of(line.slice(0, ply)));
  const colourOf = (player) => table.colourOf(player);
  const nameIn = (players, player) => players && shortName(players[player], [...players, ...setup.agents]);
  const titleIn = (players, player) => withName(colourOf(player), nameIn(players, player));
  const view = {
    table,
    board,
    colourOf,
    titleIn,
    nameOf: (player) => nameIn(record.players, player),
    titleOf: (player) => titleIn(record.players, player),
    analysis: showsAnalysis() && !board.isOver ? chances[table.ply] : undefined,
    canMove: canMove(),
    mistakes: mistakesOn(table, review),
  };
  arena.draw(view);
  drawLevels(byId("levels"), view, playPeg);
  drawHeadline(view, table.isLive && agentToMove() !== null);
  drawVerdict(view, analyses.depthNote, showsAnalysis() && (failures.read ?? failures.first));
  drawPlayers(view);
  drawPrompt(view, mode, missingAgent());
  drawMoves(view, goTo);
  drawBranches(view, goToPosition, removeBranch);
  drawGames(session, showGame);
  drawControls(session, { isWatching, canRun: canRun(), isReviewed: Boolean(reviewed && isSameLine(reviewed.moves, line)) });
  byId("insight").hidden = !showsAnalysis();
  drawGraph(byId("graph"), chances, table.ply, view);
  drawReview(view, { reviewed, review, failure: failures.read ?? failures.review }, goToPosition);
  records.draw(table.series);
  drawError(error);
}

// Does what needs no user: an agent's move or, in Watch, the start of the series' next game.
async function advance() {
  const isBetweenGames = () => isWatching && session.table.series.awaitsNextGame;
  if (isWaiting || (agentToMove() === null && !isBetweenGames())) return;
  isWaiting = true;
  if (isBetweenGames()) await sleep(BETWEEN_GAMES_MS).then(() => isBetweenGames() && session.table.nextGame());
  else await fetchMove();
  isWaiting = false;
  update();
}

async function fetchMove() {
  const { game } = session.table.series;
  const answer = ask("move", { moves: moveText(game.moves), agent: agentToMove() }).catch((failure) => ({ failure }));
  const [{ peg, failure }] = await Promise.all([answer, sleep(SHORTEST_TURN_MS[session.mode])]);
  const { table } = session;
  if (table.series.game !== game || agentToMove() === null) return;
  if (!failure) table.play(peg);
  else if (failure.cause?.forfeit) table.series.concede(failure.message);
  else error = { message: failure.message, halts: true };
}

function run() {
  isWatching = !isWatching;
  if (isWatching) session.table.goLive();
}

function startReview() {
  session.table.review(session.table.line);
  session.enter("analyse");
  update();
  showReview();
}

function bringBack(entry) {
  isWatching = false;
  session.bringBack(entry);
}

async function followLink() {
  [isWatching, isReadingLink] = [false, true];
  const problem = await link.read(session).finally(() => (isReadingLink = false));
  if (problem) throw new Error(problem);
}

async function start() {
  const isBare = !location.hash;
  await followLink();
  if (isBare && setup.records.length) records.study(0, session);
}

async function loadPasted(event) {
  event.preventDefault();
  const moves = await readMoves(byId("pasted").value);
  if (!moves.length) throw new Error("There are no moves to load. Paste a list such as a1 d4 d1.");
  session.study({ moves });
  byId("pasted").blur();
}

async function openFile({ target }) {
  const [file] = target.files;
  target.value = "";
  await records.open(file);
  records.study(0, session);
}

const buttons = {
  "to-start": () => step(0),
  back: () => step(session.table.ply - 1),
  forward: () => step(session.table.ply + 1),
  "to-end": () => step(session.table.line.length),
  "turn-left": () => arena.turn(-Math.PI / 8),
  "turn-right": () => arena.turn(Math.PI / 8),
  undo: () => (isAtTheGame() ? session.table.undo() : step(session.table.ply - 1)),
  "new-game": () => session.restart(),
  "next-game": () => session.table.nextGame(),
  return: () => session.backToTheGame(),
  "play-on": () => session.startFromHere("play"),
  "watch-on"() {
    session.startFromHere("watch");
    isWatching = true;
  },
  "bring-back": () => bringBack(session.shelf.latest(session.shown)),
  dismiss: () => session.shelf.dismiss(session.shown),
  review: startReview,
  save: () => save(session.table.series.records),
  "save-line": () => save([session.table.record]),
  retry: () => {},
  run,
};

function listen() {
  const on = (id, type, action, beneath) => byId(id).addEventListener(type, change(action, beneath));
  for (const [id, action] of Object.entries(buttons)) on(id, "click", () => action());
  for (const name in session.settings) {
    on(name, "change", ({ target: { value } }) => session.choose(name, AGENT_SETTINGS.includes(name) ? value : Number(value)));
  }
  for (const button of document.querySelectorAll("[data-mode]")) {
    button.addEventListener("click", change(() => session.enter(button.dataset.mode)));
  }
  on("hints", "change", ({ target }) => (session.hints = Number(target.checked)));
  on("graph", "click", (event) => step(plyAt(byId("graph"), event, session.table.line.length)));
  on("records", "change", ({ target }) => records.study(Number(target.value), session));
  on("shelf", "change", ({ target }) => {
    target.blur();
    bringBack(session.shelf.entries[target.value]);
  });
  on("paste", "submit", loadPasted, byId("paste"));
  on("file", "change", openFile, byId("file").closest(".row"));
  addEventListener("popstate", change(followLink)); // hashchange would come too late to stop a write
  listenToKeys(change((name) => buttons[name]()), playPeg);
  guardClicks();
}

arrange();
listAgents(setup.agents);
await link.resume(session);
listen();
change(start)();
