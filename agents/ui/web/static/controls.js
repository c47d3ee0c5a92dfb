// The state of the buttons and dropdowns, and the place of an error.

import { byId, html, redraw } from "./dom.js";
import { AGENT_SETTINGS } from "./fields.js";
import { shortName, titleOfTable } from "./words.js";

const SERIES_LENGTHS = [1, 3, 5, 7, 9];

export function listAgents(agents) {
  const option = (value) => html("option", { value, title: value }, shortName(value, agents));
  for (const id of AGENT_SETTINGS) byId(id).append(...agents.map(option));
}

function drawSettings(session) {
  const { settings } = session;
  const lengths = [...new Set([...SERIES_LENGTHS, session.setup.best_of, settings["best-of"]])].sort((a, b) => a - b);
  redraw(byId("best-of"), lengths.map((value) => html("option", { value }, value > 1 ? `best of ${value}` : "one game")));
  // Setting a dropdown that is open would move its highlight.
  for (const [name, value] of Object.entries(settings)) if (byId(name).value !== String(value)) byId(name).value = value;
  byId("hints").checked = session.hints;

  const next = settings["best-of"] > 1 ? "New series" : "New game";
  byId("new-game").textContent = session.mode === "analyse" ? "Empty board" : next;
  byId("pending").textContent = session.hasPendingSettings ? `Your settings apply from “${next}”.` : "";
  byId("pending").hidden = !session.hasPendingSettings;
}

// Each button beneath the board has its own place in every mode, so none comes beneath the pointer.
function drawActions({ mode, shown, table }, { isWatching, canRun, isReviewed }) {
  const { series, isLive, board, branch, line } = table;
  const isPlaying = mode === "play" && isLive;
  const isAway = shown === "analyse" ? branch && series.hasBegun : mode === "analyse" || !isLive;
  const isEnabled = {
    return: isAway,
    review: line.length > 0 && (mode === "analyse" || (board.isOver && !isWatching)),
    undo: isPlaying && series.yourLastPly >= 0,
    run: canRun,
    "play-on": !isPlaying && !isWatching && !board.isOver,
    "watch-on": !board.isOver,
    "new-game": !isWatching && !(mode === "analyse" && table.isBlank),
  };
  for (const [id, enabled] of Object.entries(isEnabled)) byId(id).disabled = !enabled;
  byId("next-game").hidden = !(isPlaying && series.awaitsNextGame);
  byId("return").hidden = !byId("next-game").hidden;
  byId("return").classList.toggle("primary", mode === "play" && isAway);
  byId("run").textContent = isWatching ? "Pause" : canRun && series.hasBegun ? "Resume" : "Start";
  byId("review").setAttribute("aria-pressed", isReviewed);
}

function drawShelf({ shelf, shown, setup }) {
  const news = shelf.latest(shown)?.news;
  byId("notice").hidden = !news;
  byId("news").textContent = news ?? "";
  const option = (entry, value) => html("option", { value }, titleOfTable(entry.mode, entry.table, setup.agents));
  const heading = html("option", { value: -1, hidden: "", disabled: "" }, "Bring back an earlier game");
  redraw(byId("shelf"), [heading, ...shelf.entries.map(option)]);
  byId("shelf").hidden = !shelf.entries.length;
  if (byId("shelf").value !== "-1") byId("shelf").value = -1;
}

export function drawControls(session, state) {
  const { mode, table } = session;
  for (const button of document.querySelectorAll("[data-mode]")) button.setAttribute("aria-pressed", button.dataset.mode === mode);
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(mode);
  drawSettings(session);
  drawActions(session, state);
  drawShelf(session);
  byId("save").disabled = !table.series.records.length;
  byId("save-line").hidden = !table.branch;
  byId("back").disabled = byId("to-start").disabled = table.ply === 0;
  byId("forward").disabled = byId("to-end").disabled = table.ply === table.line.length;
}

// An error goes beneath the control that caused it, and any other at the foot of the window.
export function drawError(error) {
  const element = byId("error");
  element.hidden = !error;
  if (!error || error.isShown) return;
  error.isShown = true;
  element.firstChild.textContent = error.message;
  if (error.beneath) error.beneath.after(element);
  else document.body.append(element);
  element.scrollIntoView({ block: "nearest" });
}
