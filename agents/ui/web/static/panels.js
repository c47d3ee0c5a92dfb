// The words around the board: the status, the move list and the records.

import { byId, html, redraw } from "./dom.js";
import { chanceText, moveText, pegName } from "./rules.js";

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function drawStatus({ board, analysis, colourOf }, thinker) {
  const colour = colourOf(board.winner ?? board.toMove);
  let status = `${capitalised(colour)} ${board.winner === null ? "to move" : "wins"}`;
  if (board.isOver && board.winner === null) status = "A tie";
  if (thinker) status = `${thinker} is thinking…`;
  byId("status").textContent = status;
  byId("turn").className = `chip ${status === "A tie" ? "" : colour}`;
  document.body.classList.toggle("thinking", Boolean(thinker));

  const isJudged = analysis && !board.isOver;
  const chance = isJudged && chanceText(analysis).toLowerCase();
  const verdict = analysis?.proved ? `Proved ${chance}` : `About ${chance}`;
  byId("verdict").textContent = isJudged ? `${verdict} for ${colour}` : "";
  byId("best-line").textContent = `Best line: ${isJudged ? moveText(analysis.line, " ") : "–"}`;
}

export function drawMoves(game, colourOf, change) {
  const move = (peg, ply) => {
    const attributes = {
      class: colourOf(ply % 2),
      title: `Move ${ply + 1}`,
      "aria-pressed": String(ply + 1 === game.ply),
      click: change(() => game.goTo(ply + 1)),
    };
    return html("button", attributes, pegName(peg));
  };
  const branch = (line) => {
    const fork = Math.max(0, line.findIndex((peg, ply) => game.line[ply] !== peg));
    const click = change(() => {
      game.follow(line);
      game.goTo(fork + 1);
    });
    return html("button", { click }, `Branch at move ${fork + 1}: ${moveText(line.slice(fork, fork + 3), " ")}`);
  };
  redraw(byId("moves"), game.line.map(move));
  redraw(byId("branches"), game.branches.map(branch));
}

export function listRecords(records) {
  const entry = ({ players, winner, forfeit }, index) => {
    const result = ["1–0", "0–1"][winner] ?? "no winner";
    const text = `${index + 1}. ${players[0]} v ${players[1]}: ${result}${forfeit ? " by forfeit" : ""}`;
    return html("option", { value: index }, text);
  };
  byId("records").replaceChildren();
  for (const option of records.map(entry)) byId("records").append(option);
  byId("records").hidden = !records.length;
}
