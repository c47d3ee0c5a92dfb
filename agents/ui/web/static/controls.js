// The state of the buttons and dropdowns, and the place of an error.

import { byId, html, redraw } from "./dom.js";
import { COLOURS } from "./rules.js";

const SERIES_LENGTHS = [1, 3, 5, 7, 9];

export function listAgents(agents) {
  for (const id of ["opponent", "first", "second"]) {
    byId(id).append(...agents.map((name, value) => html("option", { value }, name)));
  }
}

function drawSettings(game) {
  const { settings } = game;
  const lengths = [...new Set([...SERIES_LENGTHS, game.setup.best_of, settings["best-of"]])].sort((a, b) => a - b);
  redraw(byId("best-of"), lengths.map((value) => html("option", { value }, value > 1 ? `best of ${value}` : "one game")));
  // Setting a dropdown that is open would move its highlight.
  for (const [name, value] of Object.entries(settings)) if (byId(name).value !== String(value)) byId(name).value = value;
  const starter = settings.seat ^ settings.colour;
  byId("first-label").textContent = `Moves first, as ${COLOURS[starter]}`;
  byId("second-label").textContent = `Moves second, as ${COLOURS[1 - starter]}`;
  byId("hints").checked = game.hints;

  const next = game.mode !== "analyse" && settings["best-of"] > 1 ? "New series" : "New game";
  byId("new-game").textContent = next;
  byId("pending").textContent = `These settings apply from the next “${next}”.`;
  byId("pending").hidden = !game.hasPendingSettings;
}

export function drawControls(game, { isWatching, canResume, canUndo, canBringBack }) {
  for (const button of document.querySelectorAll("[data-mode]")) {
    button.setAttribute("aria-pressed", button.dataset.mode === game.mode);
  }
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(game.mode);
  drawSettings(game);
  byId("run").textContent = isWatching ? "Pause" : canResume ? "Resume" : "Start";
  byId("undo").disabled = !canUndo;
  byId("bring-back").hidden = !canBringBack;
  byId("save").disabled = !game.toRecords().length;
  byId("back").disabled = byId("to-start").disabled = game.ply === 0;
  byId("forward").disabled = byId("to-end").disabled = game.ply === game.line.length;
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
