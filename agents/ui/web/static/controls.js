// The state of the buttons and dropdowns, and the place of an error.

import { byId, html, redraw } from "./dom.js";
import { AGENT_SETTINGS } from "./fields.js";
import { shortName } from "./words.js";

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
  byId("new-game").textContent = next;
  byId("pending").textContent = `These settings apply from the next “${next}”.`;
  byId("pending").hidden = !session.hasPendingSettings;
}

// The buttons beneath the board are those that can be the next thing to do.
function drawActions({ mode, table }, { isWatching, canResume, isReviewed }) {
  const { series, isLive, board, branch, line } = table;
  const isPlaying = mode === "play" && isLive;
  const isShown = {
    run: mode === "watch",
    "next-game": isPlaying && series.awaitsNextGame,
    return: mode === "analyse" ? branch && series.hasBegun : !isLive && (mode === "play" || series.hasBegun),
    review: mode === "analyse" || (isLive && board.isOver && !isWatching),
    undo: isPlaying,
    "play-on": mode === "analyse" || (mode === "play" && !isLive),
    "new-game": isPlaying || (mode === "watch" && !isWatching && canResume),
  };
  for (const [id, shown] of Object.entries(isShown)) byId(id).hidden = !shown;
  byId("run").textContent = isWatching ? "Pause" : canResume ? "Resume" : "Start";
  byId("return").classList.toggle("primary", mode === "play");
  byId("review").setAttribute("aria-pressed", isReviewed);
  byId("review").disabled = !line.length;
  byId("undo").disabled = series.yourLastPly < 0;
  byId("play-on").disabled = byId("watch-on").disabled = board.isOver;
}

export function drawControls(session, state) {
  const { mode, table } = session;
  for (const button of document.querySelectorAll("[data-mode]")) button.setAttribute("aria-pressed", button.dataset.mode === mode);
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(mode);
  drawSettings(session);
  drawActions(session, state);
  byId("bring-back").hidden = !session.canBringBack;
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
