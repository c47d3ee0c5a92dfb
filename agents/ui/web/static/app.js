// Joins the game, the drawings and the server. Every change goes through `update`.

import { ask, readMoves } from "./api.js";
import { Arena } from "./arena.js";
import { byId, html } from "./dom.js";
import { Game } from "./game.js";
import { drawGraph, plyAt } from "./graph.js";
import { drawLevels } from "./levels.js";
import { drawMoves, drawStatus, listRecords } from "./panels.js";
import { COLOURS, boardAfter, moveText } from "./rules.js";

const SHORTEST_TURN_MS = { play: 200, watch: 600 }; // so that the eye can follow
const SELECTS = ["opponent", "colour", "seat", "first", "second"];

const setup = await ask("setup");
const game = new Game(setup);
const analyses = new Map();
const busy = { moving: false, analysing: false };
let records = setup.records;
let isWatching = false;
let error = null; // while one is shown, nothing more is asked of the server

const board = () => boardAfter(game.moves, setup.lines);
const colourOf = (player) => COLOURS[player ^ game.options.seat ^ game.options.colour];
const showsAnalysis = () => game.mode !== "play" || Boolean(game.options.hints);
const keyOf = (ply) => moveText(game.line.slice(0, ply));
const plies = () => [...Array(game.line.length + 1).keys()];

function agentToMove() {
  const { isOver, toMove } = board();
  const { seat, opponent, first, second } = game.options;
  if (isOver || error) return null;
  if (game.mode === "watch") return isWatching ? [first, second][toMove] : null;
  return game.mode === "play" && toMove !== seat && game.ply === game.line.length ? opponent : null;
}

function canMove() {
  const { isOver, toMove } = board();
  return !isOver && (game.mode === "play" ? toMove === game.options.seat : !isWatching);
}

// Wraps a user's action: whatever it does or throws, the page then shows.
const change = (action) => async (event) => {
  error = null;
  try {
    await action(event);
  } catch (failure) {
    error = failure.message;
  }
  update();
};

const playPeg = change((peg) => {
  if (!canMove() || board().heights[peg] === 4) return;
  game.play(peg);
  if (game.mode === "play") game.follow(game.moves); // the opponent answers afresh
});
const arena = new Arena(byId("arena"), playPeg);

function update() {
  isWatching &&= game.mode === "watch" && !board().isOver;
  const analysis = showsAnalysis() ? analyses.get(keyOf(game.ply)) : undefined;
  const view = { board: board(), analysis, colourOf, canMove: canMove() };
  arena.draw(view);
  drawLevels(byId("levels"), view, playPeg);
  drawStatus(view, setup.agents[agentToMove()]);
  drawMoves(game, colourOf, change);
  drawControls();
  drawChances();
  game.save();
  inBackground("moving", agentToMove() !== null, fetchMove);
  analyseNext();
}

const drawChances = () =>
  drawGraph(byId("graph"), plies().map((ply) => analyses.get(keyOf(ply))), game.ply, colourOf);

function drawControls() {
  for (const button of document.querySelectorAll("[data-mode]")) {
    button.setAttribute("aria-pressed", button.dataset.mode === game.mode);
  }
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== game.mode;
  for (const name of SELECTS) byId(name).value = game.options[name];
  byId("hints").checked = game.options.hints;
  byId("insight").hidden = !showsAnalysis();
  byId("run").textContent = isWatching ? "Pause" : "Start";
  byId("undo").disabled = game.ply <= game.options.seat;
  byId("back").disabled = byId("to-start").disabled = game.ply === 0;
  byId("forward").disabled = byId("to-end").disabled = game.ply === game.line.length;
  byId("error").hidden = !error;
  byId("error").firstChild.textContent = error;
}

// Runs `job` unless one of its kind is under way. The job returns what to call once it has ended.
async function inBackground(kind, isNeeded, job) {
  if (!isNeeded || busy[kind]) return;
  busy[kind] = true;
  const next = await job().catch((failure) => {
    error = failure.message;
    return update;
  });
  busy[kind] = false;
  next();
}

async function fetchMove() {
  const turn = { moves: keyOf(game.ply), agent: agentToMove() };
  const pause = new Promise((resolve) => setTimeout(resolve, SHORTEST_TURN_MS[game.mode]));
  const [{ peg }] = await Promise.all([ask("move", turn), pause]);
  if (turn.moves === keyOf(game.ply) && turn.agent === agentToMove()) game.play(peg);
  return update;
}

function analyseNext() {
  const moves = [game.ply, ...plies()].map(keyOf).find((key) => !analyses.has(key));
  inBackground("analysing", showsAnalysis() && !error && moves !== undefined, async () => {
    analyses.set(moves, await ask("analyse", { moves }));
    drawChances();
    return moves === keyOf(game.ply) ? update : analyseNext;
  });
}

function step(ply) {
  isWatching = false;
  game.goTo(ply);
}

function undo() {
  const { seat } = game.options;
  if (game.mode !== "play") step(game.ply - 1);
  else if (game.ply > seat) step(game.ply - (board().toMove === seat ? 2 : 1));
}

function study(moves) {
  game.load(moves);
  game.mode = "analyse";
}

const actions = {
  "to-start": () => step(0),
  back: () => step(game.ply - 1),
  forward: () => step(game.ply + 1),
  "to-end": () => step(game.line.length),
  "turn-left": () => arena.turn(-Math.PI / 8),
  "turn-right": () => arena.turn(Math.PI / 8),
  "new-game": () => game.load([]),
  retry: () => {},
  undo,
  run() {
    if (board().isOver) game.load([]);
    isWatching = !isWatching;
  },
};
const KEYS = { Home: "to-start", ArrowLeft: "back", ArrowRight: "forward", End: "to-end", "[": "turn-left", "]": "turn-right", u: "undo" };

function listen() {
  const on = (id, type, action) => byId(id).addEventListener(type, change(action));
  for (const [id, action] of Object.entries(actions)) on(id, "click", action);
  for (const name of SELECTS) on(name, "change", ({ target }) => (game.options[name] = Number(target.value)));
  for (const button of document.querySelectorAll("[data-mode]")) {
    button.addEventListener("click", change(() => {
      game.mode = button.dataset.mode;
      if (game.mode === "play" && board().toMove !== game.options.seat) game.follow(game.moves);
    }));
  }
  on("hints", "change", ({ target }) => (game.options.hints = Number(target.checked)));
  on("graph", "click", (event) => step(plyAt(byId("graph"), event, game.line.length)));
  on("records", "change", ({ target }) => study(records[target.value].moves));
  on("paste", "submit", async (event) => {
    event.preventDefault();
    study(await readMoves(byId("pasted").value));
    byId("pasted").blur();
  });
  on("file", "change", async ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file.size > setup.maxFileBytes) throw new Error(`A file may hold ${setup.maxFileBytes / 1e6} MB at most.`);
    records = await ask("records", file);
    listRecords(records);
    study(records[0].moves);
  });
  addEventListener("hashchange", change(() => game.restore()));

  let column = -1;
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("#pasted, select")) return;
    if (event.key in KEYS) {
      event.preventDefault();
      change(actions[KEYS[event.key]])();
    } else if (column >= 0 && /^[1-4]$/.test(event.key)) {
      playPeg(4 * (event.key - 1) + column);
    }
    column = [..."abcd"].indexOf(event.key.toLowerCase());
  });
}

for (const id of ["opponent", "first", "second"]) {
  byId(id).append(...setup.agents.map((name, value) => html("option", { value }, name)));
}
listRecords(records);
listen();
change(() => (records.length && !location.hash ? study(records[0].moves) : game.restore()))();
